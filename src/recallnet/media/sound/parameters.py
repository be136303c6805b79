"""The numbers on which the recall of sound rests, in the order in which a cue meets them.

Where a number comes from is marked as one of these:

- *Tuned*: set by hand, to recall the most clips of the speakers george and lucas of the Free Spoken Digit Dataset
  under the damage of `SOUND` in `benchmarks/spoil_media.py`, with under 1% of unseen ones accepted. No script fits
  these. `benchmarks/media.py` checks them on other speakers.
- *Cost*: it trades time or RAM for recall, and was set by hand on the same clips.
- *Copies*: set by hand on the same speakers, so that their clips are copies under that damage, and are altered where
  another take has replaced a word. `benchmarks/sounds.py` checks them on other speakers, whose likest takes
  also set the two limits on a copy's residual.

The numbers that turn scores into p-values are in `fitted.json`, which `benchmarks/fit_sound.py` writes. Those of
decoding stand beside their code.
"""

# Extracting features (`features.py`). Stored features depend on all of these: changing one needs a new version.

#: Samples a second: the telephone's rate, which keeps the frequencies up to 4 kHz.
RATE = 8000
#: The samples of a frame, and from one frame to the next: 32 and 16 ms, as is usual for speech.
FRAME = 256
HOP = 128
#: Tuned. The bands of a spectrogram. They widen with pitch, as the mel scale's do: the first starts at this bin and
#: has about this width, and each is this factor wider than the last. The last ends at bin 120 of 128.
BANDS = 32
FIRST_BIN = 2
FIRST_WIDTH = 1.36
BAND_GROWTH = 1.057
#: A band's power is raised to this, about as loudness goes in Stevens's law. So quiet bands count, and a change of
#: volume is one factor.
COMPRESSION = 0.3

# Words (`words.py`). Stored words depend on these too.

#: Tuned. The frames of a patch, which is less than half a spoken word, and those from one stored patch to the next.
PATCH_FRAMES = 10
PATCH_STEP = 3
#: A patch whose levels are all below this is 50 dB down from the loudest, and has no word.
LEAST_PATCH_LEVEL = 8

# Reading a cue (`cue.py`).

#: A shorter cue has under three frames, and is not heard.
LEAST_SECONDS = 0.06
#: Tuned. The noise in a band is this quantile of its power over time.
NOISE_QUANTILE = 0.3
#: Tuned. This many times the noise is subtracted from the power, but this share of the lesser of the two is left.
OVERSUBTRACTION = 1.5
SPECTRAL_FLOOR = 0.3
#: Cost. The frames of a window that is searched for, about 0.6 s, and the most windows that are tried.
WINDOW_FRAMES = 36
MOST_WINDOWS = 3
#: Tuned. A window's ends are trimmed while they have less than this share of its loudest frame's energy.
QUIET_END = 0.05

# Retrieving (`search.py`, `index.py`, `inverted.py`).

#: Cost. Spectrograms of up to this size in all, about four and a half hours, are held in RAM and scanned whole.
RESIDENT_BYTES = 2**25
#: Cost. Past that, the patches of one window share this many prefixes and this many hits, of at most this distance.
PROBES_A_WINDOW = 512
HITS_A_WINDOW = 2048
MOST_PATCH_DISTANCE = 40
#: Tuned. A hit's vote falls by a factor of e over this distance.
PATCH_DISTANCE_SCALE = 6
#: Cost. The stretches with the most votes that are read.
STRETCHES = 96
#: Silent frames between two sounds on the tape, so that a window that overhangs one does not meet the next.
GAP_FRAMES = 12
#: Cost. The places that are verified for each window, and those of them that are tried at other speeds too.
PLACES = 24
PLACES_AT_OTHER_SPEEDS = 3
#: Cost. The scan finds this many times more places, since some are dropped; and this many under a filter.
SPARE_PLACES = 2
SPARE_PLACES_UNDER_FILTER = 16
#: Places in one sound that are at most this many frames apart count as one. `SLACK` covers the difference.
SAME_PLACE_FRAMES = 3
#: Cost. A p-value below this spares the other speeds and the later windows.
GOOD_ENOUGH = 1e-4

# Verifying by the waveform (`waveforms.py`).

#: Cost. The samples of the cue that are compared: 0.75 s, around the middle of the window.
SEGMENT = RATE * 3 // 4
#: The speeds that are tried lie within this share of 1, in this many steps. Tuned.
MOST_SPEED_CHANGE = 0.03
SPEEDS = 41
#: How far the waveform may lie from where the spectrogram puts it, with the drift that 3% of speed gives.
SLACK = SAME_PLACE_FRAMES * HOP + SEGMENT // 32
#: Tuned. If the best of those speeds leaves less than this residual, it is refined. Each round tries this many speeds
#: within so many of the first steps.
WORTH_REFINING = 0.8
REFINING_SPEEDS = 7
REFINING_REACHES = 0.6, 0.15
#: Cost. To change its speed, a segment is first brought to this many times the rate. The nearest sample then does.
OVERSAMPLING = 8
#: Tuned. Whitening lifts no frequency whose power is below this share of the loudest one's any further.
WHITENING_FLOOR = 0.02
#: Tuned. The bins of a frame's spectrum that are compared: 60 Hz to 3.6 kHz, which codecs and resamplers keep.
COMPARED_BINS = slice(2, 116)
#: Tuned. A bin is loud if it has this many times the noise's power in the cue, or this many in the stored sound. It
#: must also have this share of the loudest bin's.
LOUD_IN_CUE = 10
LOUD_IN_STORED = 4
LEAST_LOUDNESS = 1e-3
#: Tuned. A bin's weight stops growing as its power falls to this many times the noise.
WEIGHT_FLOOR = 8

# Verifying by the spectrogram alone (`spectrograms.py`).

#: Tuned. From this length on, about 1.5 s, a spectrogram alone can tell two sounds apart.
LONG_FRAMES = 90
#: Cost. At most this many frames are compared, around the segment.
MOST_FRAMES = 8 * LONG_FRAMES
#: Tuned. Added to a band's relative level before its logarithm is taken, so that silence does not dominate.
LOG_FLOOR = 0.3
#: Tuned. Changes are taken over this many frames, and this share of the change that all bands have is removed.
CHANGE_FRAMES = 3
COMMON_CHANGE = 0.7

# Scoring (`verify.py`).

#: Tuned. A waveform's score is `-log(residual + RESIDUAL_FLOOR) * (loud bins - FREE_BINS) ** BINS_EXPONENT`. Another
#: take of the same word can explain a few bins, but not many.
RESIDUAL_FLOOR = 0.01
FREE_BINS = 4
BINS_EXPONENT = 0.35
#: Tuned. A spectrogram's score is `(correlation - usual correlation) * sqrt(frames)`. The usual one is the median of
#: all the places', and at least this.
LEAST_RIVALRY = 0.12
#: Tuned. Searching the speeds lifts a wrong place's score too, so this is taken off.
SPEED_COST = 2.3
#: Copies. A copy's segment has a smaller residual than this. Or else it leaves less than this once its tone is changed,
#: which is stricter since that explains much of another take too.
MOST_COPY_RESIDUAL = 0.2
MOST_IN_ANY_TONE = 0.1
#: Copies. One sound still holds another that goes on for this many samples past its end: 0.1 s.
MOST_OVERHANG = RATE // 10
#: Copies. A score counts in full if this share of the overlap is shared, and otherwise in proportion.
ENOUGH_SHARED = 0.75

# Comparing along the overlap (`overlap.py`).

#: Copies. The frames of a *moment*, the unit in which changes are found: about 0.15 s.
MOMENT_FRAMES = 9
#: Copies. A moment has changed if this share of its power differs, and is not shared at all if this share does.
MOST_DIFFERENCE = 0.3
MOST_UNSHARED = 0.6
#: Cost. A segment that leaves less than this share unexplained is not aligned afresh.
WELL_ALIGNED = 0.02
#: Copies. The transfer function and the noise are smooth over this many bins, about 220 Hz.
TONE_BINS = 7
#: Copies. A bin's residual counts past this many times the noise. A moment is heard from this many times the noise on.
NOISE_MARGIN = 2
LEAST_OVER_NOISE = 2
#: Copies. Nor is it heard with less than this share of the loudest frame's power: 35 dB below it.
FAINTEST = 3e-4
#: Copies. The cue lacks something if it has this many times less power than the anchor leads one to expect.
MOST_FADE = 4
#: Copies. A bin is only one side's if it has this many times the other's power. A moment has been replaced if each side
#: has this share of its power in such bins, and then counts as differing by this much: it has changed, but is shared.
APART = 10
LEAST_REPLACED = 0.003
REPLACED_DIFFERENCE = (MOST_DIFFERENCE + MOST_UNSHARED) / 2
#: Changes that are at most this many samples apart are reported as one: a pause between two words.
JOINED_GAP = RATE // 4
#: Cost. After this many segments in a row that differ, about 30 s, the rest is taken to differ too.
MOST_LOST_SEGMENTS = 40
