Title: Harbour Lights
Key: [C]
Flow: V1 C V2 C C

Verse 1:
[C]Lights on the [F]harbour [G]wall

Chorus:
[Am]Bring them [G]all [F]home
