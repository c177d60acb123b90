"""Made-up checkouts of the repositories of music, laid out as the real ones are."""

import zipfile

import mido
import pandas
import rdata
from music21 import chord, key, meter, note, stream, tempo

from tests.rebuilding.songs import (
    BARS,
    CHORDS,
    HITS,
    HYMNS,
    LIEDER,
    POP,
    POP_MELODIES,
    SOLOS,
    TAKES,
    TUNES,
    Song,
    names,
    slowing,
)

BEAT, POP_LEAD_IN = 0.5, 2  # seconds; beats


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_midi(path, *parts, channel=0, marks=()):
    """A track for each part, at the usual 120 beats a minute."""
    file = mido.MidiFile(tracks=[mido.MidiTrack(marks)])
    for notes in parts:
        track, now = file.add_track(), 0
        ends = [(start + length, 0, pitch) for start, length, pitch in notes]
        for at, velocity, pitch in sorted(ends + [(start, 80, pitch) for start, _, pitch in notes]):
            wait = round(480 * at) - now
            track.append(mido.Message("note_on", channel=channel, note=pitch, velocity=velocity, time=wait))
            now += wait
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save(path)


def billboard(root):
    def annotate(number, title, artist, chords):
        bars = ["| " + " | ".join(chords[first : first + 4]) + " |" for first in range(0, BARS, 4)]
        write(
            root / f"The-McGill-Billboard-Project/billboard-2.0-salami_chords/{number:04}/salami_chords.txt",
            *(f"# title: {title}", f"# artist: {artist}", "# metre: 4/4", "# tonic: C", "", "0.0\tsilence"),
            *(f"1.0\tA, verse, {bars[0]}, (voice", f"9.0\t{bars[1]}", f"17.0\tB, chorus, {bars[2]}"),
            *(f"25.0\t{bars[3]} x2, voice)", "41.0\tend"),
        )

    for n, name in enumerate(HITS):
        annotate(n, name, "The Band", Song(name).chords)
    annotate(10, HITS[0], "Band", Song("again").chords)
    annotate(11, names("hit", "beatles-")[0], "The Beatles", Song("measured").chords)


def irb(root):
    """Each is played A, first ending, A, second ending, B. The second tune is in the Real Book."""
    write(root / "book-indices/RealBk1.csv", "Another Song,20,", f'"{TUNES[1]}, The",21,')
    (root / "irealb").mkdir()
    with zipfile.ZipFile(root / "irealb/iRb_v1-0.zip", "w") as archive:
        for name in TUNES:
            bars = [f"1{symbol.replace(':7', '7')}\n=" for symbol in Song(name).chords]
            lines = [f"!!!OTL: {name}", "**jazz", "*>[A,N1,A,N2,B]", "*>A", "*M4/4", "*C:", *bars[:6], "*>N1"]
            lines += [*bars[6:8], "*>N2", *bars[6:8], "*>B", *bars[8:], "*-"]
            archive.writestr(f"iRb_v1-0/{name}.jazz", "\n".join(lines))
        archive.writestr("iRb_v1-0/faulty.jazz", "!!!OTL: Faulty\n**jazz\nH7\n*-")


def pop909(root):
    marks = [mido.MetaMessage("time_signature"), mido.MetaMessage("key_signature", key="C")]
    for name in POP:
        song, folder = Song(name), root / "POP909-Dataset/POP909" / name
        corrected = root / f"POP909-CL-Dataset/POP909_processed/{name}.mid"
        write_midi(corrected, song.notes + song.harmony, song.harmony, marks=marks)
        later = [[(start + POP_LEAD_IN, *rest) for start, *rest in part] for part in (song.notes, song.harmony)]
        write_midi(folder / f"{name}.mid", *later)
        beats = range(-POP_LEAD_IN, 4 * BARS + 1)
        write(folder / "beat_midi.txt", *(f"{(n + POP_LEAD_IN) * BEAT} {1.0 - n % 2} {n % 4 == 0:.1f}" for n in beats))
    for name in POP_MELODIES:
        folder = root / "hierarchical-structure-analysis/POP909" / name
        write(folder / "melody.txt", "0 32", *(f"{pitch} {4 * length}" for _, length, pitch in Song(name).notes))
        for file, text in {"human_label1": "i2A8B8", "analyzed_key": "C:maj", "tempo": "120"}.items():
            write(folder / f"{file}.txt", text)


def lieder(root):
    numerals = dict(zip(CHORDS, ("I", "ii7", "IV", "V7", "vi"), strict=True))
    for name in LIEDER:
        song = Song(name)
        voice, piano = (stream.Part([key.KeySignature(0), meter.TimeSignature("4/4")]) for _ in range(2))
        voice.append(tempo.MetronomeMark(number=60))
        for start, length, pitch in song.notes:
            voice.append(note.Note(pitch, quarterLength=length, lyric="la" + "," * ((start + length) % 16 == 0)))
        piano.append([chord.Chord([48 + tone for tone in CHORDS[symbol]], quarterLength=4) for symbol in song.chords])
        folder = root / "When-in-Rome/Corpus/OpenScore-LiederCorpus/Composer/_" / name
        bars = [f"m{n + 1} {'' if n else 'C: '}{numerals[symbol]}" for n, symbol in enumerate(song.chords)]
        write(folder / "analysis.txt", "Composer: Nobody", "Time Signature: 4/4", "", *bars)
        write(folder / f"{name}.mscz")
        stream.Score([voice, piano]).write("mxl", folder / "score.mxl")
        (copy := root / "Lieder/scores/Composer/_" / name).mkdir(parents=True)
        (copy / f"{name}.mxl").write_bytes((folder / "score.mxl").read_bytes())


def hymnal(root):
    letters = dict(zip((72, 74, 76, 77, 79, 81, 83), "cdefgab", strict=True))
    for name, terms in [*((name, "public domain") for name in HYMNS), (names("Owned", "hymn-")[0], "1990, Someone")]:
        lines, metre = [], []
        for first in range(0, 4 * BARS, 16):
            notes = [each for each in Song(name).notes if first <= each[0] < first + 16]
            music = " ".join(
                letters[pitch] + str(length) + " |" * ((at + length) % 4 == 0) for at, length, pitch in notes
            )
            lines += [
                f"[V: S1V1] {'' if first else '[Q:1/4=100]'} !sintro!{music}",
                "w: la- * " + "la " * (len(notes) - 2),
            ]
            lines += ["[V: S1V2] C4 | C4 | C4 | C4 |"]
            metre.append(str(len(notes) - 1))
        header = f"%OHMETRICAL {' '.join(metre)}", "X: 1", f"C: copyright: {terms}.", "M: 4/4 % time", "L: 1/4", "K: C"
        write(root / f"openhymnal/Complete/{name}/{name}.abc", *header, *lines)


def weimar(root):
    """Each solo begins ten seconds into its record."""
    notes, beats, about = [], [], []
    for melid, (name, title) in enumerate(zip(SOLOS, TUNES, strict=True), 1):
        song, solo = Song(name), {"melid": melid, "id": f"{name}_FINAL.sv"}
        about.append(
            solo | {"performer": "P", "title": title, "key": "C-maj", "avgtempo": 120.0, "rhythmfeel": "SWING"}
        )
        for start, _, pitch in song.notes:
            place = {
                "onset": 10 + start * BEAT,
                "bar": start // 4 + 1,
                "beat": start % 4 + 1,
                "tatum": 1,
                "division": 1,
            }
            notes.append(
                solo | place | {"period": 4, "pitch_raw": pitch, "articulation_raw": 0.5, "phrase_id_raw": start // 16}
            )
        for n in range(4 * BARS):
            symbol = "" if n % 4 else song.chords[n // 4].replace(":maj", "").replace(":min", "-").replace(":", "")
            beats.append(solo | {"onset": 10 + n * BEAT, "beat": n % 4 + 1, "period": 4, "chord": symbol})
    (folder := root / "jazzodata/data").mkdir(parents=True)
    for name, rows in {"wjd_transforms": notes, "wjd_annotated_beat_tracks": beats, "wjd_meta": about}.items():
        rdata.write_rda(folder / f"{name}.rda", {name: pandas.DataFrame(rows)})


def groove(root):
    hits = [(n / 2, 0.1, drum) for n in range(8 * BARS) for drum in (42, *{0: [36], 2: [38]}.get(n % 4, []))]
    takes = [("drummer1", name.rpartition("-")[2], "beat") for name in TAKES[:5]]
    lines = ["drummer,session,id,style,bpm,beat_type,time_signature,midi_filename,audio_filename,duration,split"]
    for drummer, name, kind in [*takes, ("drummer2", "1", "fill"), ("drummer3", "1", "beat")]:
        take = f"{drummer}/session1/{name}"
        lines.append(f"{drummer},{drummer}/session1,{take},rock,120,{kind},4-4,{take}.mid,,32.0,train")
        write_midi(root / f"drums-with-llm/groove/{take}.mid", hits, channel=9)
    write(root / "drums-with-llm/groove/info.csv", *lines)


def vienna(root):
    for name in "Chopin_op38_p01", "Mozart_K331_1st-mov_p05":
        song = Song(name)
        notes = sorted(song.notes + song.harmony)
        write_midi(root / f"vienna4x22/midi/{name}.mid", [(slowing(at), *rest) for at, *rest in notes])
        lines = [
            "info(midiClockUnits,480).",
            "info(midiClockRate,500000).",
            "scoreprop(timeSignature,4/4,1:1,0,0.0000).",
        ]
        for n, (at, length, pitch) in enumerate(notes):
            written, tick = f"n{n}-1,[C,n],4,1:1,0,1/4,{at:.4f},{at + length:.4f},[v1,staff1]", round(480 * slowing(at))
            lines.append(f"snote({written})-note(n{n},{pitch},{tick},{tick + 100},80,0,1).")
        write(root / f"vienna4x22/match/{name}.match", *lines, "insertion-note(n999,52,11648,12619,1,0,1).")


MAKERS = billboard, irb, pop909, lieder, hymnal, weimar, groove, vienna
