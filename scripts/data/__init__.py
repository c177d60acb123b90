"""Training material: public corpora, and what is made up or rendered from them."""
