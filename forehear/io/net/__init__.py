"""MQTT and OSC."""
