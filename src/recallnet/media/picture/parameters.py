"""The numbers on which the recall of pictures rests, in the order in which a cue meets them.

Where a number comes from is marked as one of these:

- *Fitted*: by `benchmarks/fit_pictures.py`, which writes `fitted.json`. All that turns a score into a p-value is.
- *Tuned*: set by hand, to recall the most of BSDS500's training photographs under the damage of
  `benchmarks/spoil_media.py`, and to tell apart the `FAMILIES` of `benchmarks/picture_families.py`.
  `benchmarks/media.py` and `benchmarks/pictures.py` check them on other photographs and other families.
- *Cost*: it trades time or RAM for recall, and was set by hand on the same pictures.

The detector's and the descriptor's own numbers are in `_kernels/keypoints.py`, and those of decoding stand beside
their code. An *energy* is a mean square of grey levels, in the band of detail that is compared.
"""

from dataclasses import dataclass

from recallnet.matching.calibration import ExponentialTail, Prior, fitted

_FITTED = fitted(__file__)

# Extracting features (`features.py`). The two thumbnails' sides are part of the stored form.

#: Cost. About how many pixels a stored picture has when its keypoints are found, and a cue. A stored picture needs
#: more, so that a small crop of it has some keypoints too.
STORED_PIXELS = 1_000_000
CUE_PIXELS = 200_000
#: Cost. A cue is first searched for by a few keypoints, which are found at about this many pixels or this longer side.
COARSE_PIXELS = 50_000
COARSE_SIDE = 200
COARSE_KEYPOINTS = 160
#: Tuned. A picture smaller than `LEAST_SIDE` is first enlarged, by `MOST_ZOOM` at most and to `ZOOMED_SIDE` at most.
#: Lowe doubles every picture.
LEAST_SIDE = 320
MOST_ZOOM = 2
ZOOMED_SIDE = 560
#: Cost. The sides of the grey thumbnail, and of the smaller one in colour.
THUMBNAIL = 64
SWATCH = 8
#: Cost. A picture may have this many keypoints, or one for so many pixels if that is more.
LEAST_KEYPOINTS = 560
PIXELS_A_KEYPOINT = 400
#: Each takes 16 bytes. With these at most, a picture adds under 16 KB to a store, or past a megapixel under 48 KB.
MOST_KEYPOINTS = 600
MOST_KEYPOINTS_IF_LARGE = 2500
MEGAPIXEL = 2**20
#: Tuned. The least contrast of a blob, in grey levels. A crop of a large picture may show only a smooth part of it.
LEAST_CONTRAST = 0.35
LEAST_CONTRAST_IF_LARGE = 0.09
#: Tuned. Keypoints are shared among the cells of a grid, so that any crop has some. It has at least this many cells a
#: side, and in a large picture they are about this many pixels wide.
LEAST_GRID = 6
GRID_PITCH = 80
#: Tuned. A keypoint counts as this much stronger for each octave, since coarse ones survive shrinking.
OCTAVE_BONUS = 1.3
#: Tuned. Grey levels are stretched to the full range, but a narrower range than this is stretched no more than it.
LEAST_RANGE = 32
#: The blur that a picture is taken to have already, in pixels (Lowe, 2004, section 3.3).
CAMERA_BLUR = 0.5
#: No octave is smaller than this. It leaves a few pixels within the detector's border.
LEAST_OCTAVE_SIDE = 12

# Plain pictures (`plain.py`).

#: Chosen by hand, as the levels by which JPEG and WebP move one flat colour. `tests/media` has such files.
SAME_COLOUR = 3
#: Taken off the score of a plain picture of another size. It is less than one level of colour.
SIZE_PENALTY = 0.5

# Retrieving by thumbnails (`gallery.py`, `search.py`).

#: Cost. The prefixes that are tried for each of a gist's words, and the pictures that those may propose.
GIST_PROBES = 2
GIST_CANDIDATES = 6
#: Cost. The farthest that their words may be. Unrelated ones lie about 48 apart, since half of the bits count twice.
MOST_GIST_DISTANCE = 32
#: Cost. The same for `duplicates`, which wants only copies.
COPY_GIST_DISTANCE = 12
#: Cost. Those of them that are compared with the cue.
CANDIDATES = 3
#: Tuned. Each of a gist's waves is weighed by this power of its frequency.
GIST_LIFT = 0.5
#: Cost. The side to which thumbnails are shrunk for the search.
GIST_SIDE = 16
#: Tuned. A picture has a gist for each of these shares cut off its sides, since people trim before they squash.
TRIMS = 0.0, 0.06
#: A thumbnail whose grey levels deviate by less than this has only rounding to compare.
LEAST_DEVIATION = 0.5
#: Cost. A gist that correlates less with the cue's is not proposed.
LEAST_GIST_CORRELATION = 0.4
#: Tuned. The sides at which thumbnails' detail is correlated, each with what is taken off. The coarser one finds
#: blurred cues, but unrelated pictures correlate better there.
DETAIL_SCALES = (32, 0.0), (16, 0.1)
#: Tuned. Detail is compressed by a square root from about this many grey levels on.
DETAIL_KNEE = 2
#: Cost. A picture whose detail correlates better than this is tried before any keypoint.
CLEAR_LIKENESS = 0.6
#: Tuned. A thumbnail's pixel is compared if the cue covers this share of it, and differs by at most so many levels.
COVERED_SHARE = 0.3
MOST_THUMBNAIL_DIFFERENCE = 24
#: Cost. How often the thumbnails are asked for a better picture of the same layout.
LAYOUT_ROUNDS = 3
#: Cost. They are first asked if a gist correlates better than this with the cue's.
LAYOUT_CORRELATION = 0.8
#: Cost. A picture's look-alikes are looked for under this many prefixes. Those within this distance of its words may
#: share its layout. Of them, at most `FAMILY` have their thumbnails compared, and never fewer than the last number.
LAYOUT_PROBES = 4
LAYOUT_DISTANCE = 14
FAMILY = 4096
FEWEST_LOOK_ALIKES = 12
#: Cost. The miniatures that are kept in RAM, at about 5 KB each.
KEPT_MINIATURES = 2 * FAMILY

# Retrieving by keypoints (`votes.py`, `search.py`).


@dataclass(frozen=True)
class Poll:
    """One round of voting."""

    voters: int  # Of the cue's keypoints.
    probes: int  # The prefixes that are tried for each.
    neighbours: int  # The postings that each votes for.
    candidates: int  # The most pictures that are then compared with the cue.
    is_thorough: bool  # Whether all the keypoints are used, and the best picture is compared even with few inliers.


#: Cost. A short round finds most cues. A cue that it does not find gets a long one. `duplicates` has its own.
SHORT_POLL = Poll(voters=48, probes=2, neighbours=8, candidates=5, is_thorough=False)
LONG_POLL = Poll(voters=600, probes=8, neighbours=8, candidates=5, is_thorough=True)
POLL_FOR_COPIES = Poll(voters=48, probes=2, neighbours=12, candidates=12, is_thorough=False)
POLL_FOR_MIRRORED_COPIES = Poll(voters=24, probes=1, neighbours=12, candidates=12, is_thorough=False)
#: Cost. The farthest that a posting may be from a keypoint's word.
MOST_KEYPOINT_DISTANCE = 30
#: Cost. At most this many pictures are a winner's neighbours by their votes, if they have this share of the most.
VOTED_NEIGHBOURS = 16
NEIGHBOUR_VOTES = 0.2
#: Cost. Once a picture fits, another needs this share of the most votes, and only so many may prove to be no copy.
RUNNER_UP_VOTES = 0.2
MOST_VOTED_OTHERS = 2
#: Tuned. Coarse keypoints vote first. This many places down the order of strength cost one octave of scale.
PLACES_AN_OCTAVE = 384
#: Tuned. Added to the distances between words, so that one perfect pair does not outvote all others.
DISTANCE_FLOOR = 8
#: Tuned. Added to each vote, so that pairs which agree on a place count even if many pictures have them.
LEAST_VOTE = 0.05

# Placing by keypoints (`ransac.py`). Distances are in units of the stored picture's longer side.

#: Two pairs fix a similarity transform, so it takes more to check one. A picture with fewer keypoints is featureless.
LEAST_INLIERS = 4
#: Cost. A picture's closest pairs, which each propose a transform.
HYPOTHESES = 40
#: Tuned. A pair supports a proposal if it lands within the first of these, plus the second times its distance from
#: the proposing pair. One keypoint's scale and angle are rough, so the error grows with that distance.
PROPOSAL_TOLERANCE = 0.01
PROPOSAL_SLOPE = 0.2
#: Tuned. How far a pair's own scale and angle may differ from a proposal's, and from a refined transform's.
PROPOSAL_FRAME_TOLERANCE = 0.4
REFINED_FRAME_TOLERANCE = 0.5
#: Tuned. The distance within which a pair is an inlier, after each round of least squares. It is multiplied by the
#: cue's size in the picture, but by no less than `LEAST_TOLERANCE_SCALE`.
REFINING_TOLERANCES = 0.03, 0.012, 0.006
LEAST_TOLERANCE_SCALE = 0.5

# Getting the pixels (`originals.py`, `verify.py`).

#: Cost. About how many of a cue's pixels are compared. It shows a changed digit in a 4K screenshot or on a page.
COMPARED_PIXELS = 2_100_000
#: Cost. The same, for a last look at two pictures that `duplicates` is about to pair.
CONFIRMED_PIXELS = 4 * COMPARED_PIXELS
#: Cost. The most pixels to which a stored picture is decoded, and how many pixels and pictures are kept afterwards.
MOST_DECODED_PIXELS = 2**25
KEPT_PIXELS = 2**24
KEPT_PICTURES = 8
#: Tuned. The size to which a thumbnail is enlarged, to stand in for a picture whose file is not to be had.
STAND_IN_SIZE = 128, 128
#: By hand. The levels by which resizing a picture may move a pixel of its thumbnails.
RESIZED_DIFFERENCE = 12
#: Tuned. A picture is not resized by a factor between this and 1.
SAME_SCALE = 0.9
#: A canvas must have room for a window.
LEAST_CANVAS_SIDE = 12
#: Tuned. The part of the stored picture that is prepared is wider than the rough map's by this share.
SURROUNDINGS = 0.25

# Aligning (`canvas.py`, `align.py`). Lengths are in a level's pixels.

#: Tuned. The variances of the two Gaussians whose difference is the band of detail.
BAND_VARIANCES = 0.8, 4.8
#: Tuned. The least shorter and longer side of the coarsest level.
COARSEST_SIDES = 20, 40
#: Cost. A canvas with a shorter side of this many pixels has windows of 16 rather than 8, and at most so many.
WIDE_WINDOWS_FROM = 128
MOST_WINDOWS = 300
#: Tuned. A window with less energy has no detail to speak of.
FLAT_ENERGY = 0.25
#: Tuned. The share of a window's energy that resampling alone may leave unexplained.
MODEL_ERROR = 0.01
#: Pixels this far apart are nearly independent in the band.
SAMPLE_SPACING = 4
#: Tuned. The priors' standard deviations for the map's terms of each degree, in its own variables, and for the blur.
TERM_DEVIATIONS = 0.1, 0.1, 0.02, 0.003
BLUR_DEVIATION = 0.5
#: Tuned. A picture that needs a blur of more variance than this is compared at a coarser level.
MOST_BLUR = 6
#: Cost. The most steps on one level, and on one with more than `LARGE_CANVAS` pixels.
MOST_STEPS = 6
MOST_LARGE_STEPS = 3
LARGE_CANVAS = 30_000
#: Cost. Steps end once they shift by less than this on the finest level, or on another, and change the blur less.
SETTLED_SHIFT = 0.08
ROUGH_SHIFT = 0.2
SETTLED_BLUR = 0.15
#: Tuned. A window agrees if the stored picture leaves less than this share of its energy unexplained.
AGREEING_RESIDUAL = 0.3
#: Cost. Aligning is given up if there are this many windows, and less than this share of them agrees.
LEAST_TELLING_WINDOWS = 20
HOPELESS_SHARE = 0.04
#: Tuned. A window has moved if a shift explains this share of its energy, and this share of its residual.
MOVED_ENERGY = 0.03
MOVED_RESIDUAL = 0.5
#: Tuned. And if the shift is more than this. Resizing moves a thin line by up to about a third of a pixel.
LEAST_SHIFT = 0.4
#: Tuned. Harris's determinant over the squared trace is 0 on an edge and at most 1/4. Above this it is a corner.
CORNER_MEASURE = 0.15

# Comparing (`changes.py`). A window has changed if its residual is more than the sum of three allowances.

#: Half a window, and the reach of the band's filter.
EDGE_MARGIN = 8
#: Tuned. The factor by which a window's gain may differ from the picture's.
GAIN_RANGE = 1.8
#: Tuned. The first allowance is a least energy, and the second a share of the window's own.
LEAST_CHANGE = 4
CHANGED_SHARE = 0.1
#: Tuned. The third is a multiple of the noise, which is measured in this flattest share of the windows. Or else it is a
#: multiple of the agreeing windows' residual, up to what a JPEG of quality 20 leaves.
NOISE_FACTOR = 8
FLATTEST_SHARE = 0.25
CODING_FACTOR = 15
MOST_CODING = 60
#: Tuned. A residual counts towards the misfit from this share of the allowances on.
MISFIT_START = 0.4
#: Tuned. A window with less energy is of one flat shade, as no part of a photograph is.
BLANK_ENERGY = 0.02
#: Tuned. Two pictures have a background if this share of their windows is blank in both.
LEAST_BACKGROUND = 0.1
#: Tuned. What a window counts for if the cue shows only the background there.
ABSENCE = 0.5
#: Tuned. Detail is lost if it is this many times the noise, and the squared correlation is below `LOST_EXPLAINED`.
LOST_NOISE_FACTOR = 2
LOST_EXPLAINED = 0.4
#: Tuned. Detail counts in full from this amplitude on.
FULL_TEXTURE = 8
#: Tuned. The grey levels by which a window's shade may stray. A gamma of 2.2 strays from a straight line by 30.
SHADING_CHANGE = 40
#: Tuned. A picture whose Cb and Cr deviate by less than this is grey, and a tint may move them by so much.
GREY_CHROMA = 1.5
MOST_TINT = 30
#: Tuned. Cb and Cr may stray by this; by a multiple of their usual error, up to a limit; and by shares of the window's
#: own chroma and of its detail, since codecs smear colour across edges.
CHROMA_CHANGE = 14
CHROMA_NOISE_FACTOR = 4
MOST_CHROMA_NOISE = 5
CHROMA_SHARE = 0.25
CHROMA_TEXTURE = 0.5
#: Tuned. A window is evidence once its correlation holds this much information, which a squared one of 1/2 does.
CHANCE_INFORMATION = 0.7
#: Cost. Changed windows within twice this many steps share a box, and a fit lists at most so many boxes.
CHANGE_GAP = 2
MOST_CHANGES = 100

# Judging one comparison (`verify.py`).

#: Tuned. A cue is this picture only if they have this share of one or the other in common, and at most so much of
#: that has changed. If more than `MOST_MOVED` of the windows have moved, it is another shot.
LEAST_OVERLAP = 0.4
MOST_CHANGED = 0.55
MOST_MOVED = 0.1
#: Tuned. The cue is the whole picture if its corners lie within this share of a side from the picture's.
WHOLE_TOLERANCE = 0.01
#: The mean difference, in grey levels, that aligning leaves between equal pixels is less than this.
EQUAL_PIXELS = 0.1
#: Tuned. A place is outside a picture if it lies this share of a side past its edge. What a cue has there is a plain
#: fill if its thumbnail's grey levels lie within this range.
OUTSIDE_MARGIN = 0.03
PLAIN_FILL = 16
#: Tuned. For any other cue, each corner that agrees allows this much evidence.
EVIDENCE_A_CORNER = 1
#: Tuned. What each keypoint that agrees is worth to a copy whose detail is too faint to tell.
EVIDENCE_A_KEYPOINT = 0.6
#: Fitted. The best score of an unrelated picture.
CHANCE_TAIL = ExponentialTail(**_FITTED["chance"])

# Judging among look-alikes (`verdict.py`, `family.py`).

#: Cost. The nearest thumbnails that are compared as rivals, and the most copies that are listed besides.
RIVALS = 3
MOST_MATCHES = 100
#: Cost. For a copy, those are at most this many times as far as the winner's, plus so many grey levels.
NEIGHBOUR_FACTOR = 2
NEIGHBOUR_DISTANCE = 2
#: Cost. And this share of their pixels lies within so many levels of the winner's.
LEAST_SAME_SHADE = 0.2
SAME_SHADE = 6
#: Cost. For an altered winner with a p-value below this, the neighbours of these ranks are compared too.
WORTH_WITNESSES = 0.2
WITNESS_RANKS = 8, 32, 128, 512
#: Tuned. A rival has this share of the winner's windows, and windows that are at most this many times as large.
RIVAL_OVERLAP = 0.8
RIVAL_PITCH = 1.5
#: Tuned. Added to each misfit. It is less than one changed digit leaves.
MISFIT_FLOOR = 0.02
#: Tuned. Misfits within this factor of the least are equal.
TIED_MISFIT = 1.2
#: Tuned. Among equals, what counts against a picture for the area that only one of the two has, and what counts for
#: it for each factor of e in its windows. The unit is a grey level of mean difference.
UNSHARED_PENALTY = 10
DETAIL_BONUS = 5
#: Tuned. Stored pictures vary where their details differ by this share of their amplitudes' sum, and this many
#: windows around.
VARYING_TEXTURE = 0.15
VARYING_REACH = 2
#: Tuned. A changed region is foreign if they vary in less than this share of it, or if more than this is a plain fill.
FOREIGN_SHARE = 0.6
FILLED_SHARE = 0.5
#: Fitted. The lead of a member of a family that was never stored.
LEAD_PRIOR = Prior(**_FITTED["lead"])
#: Tuned. For `duplicates`, a picture is a copy of another only if that holds this share of it.
CONTAINED = 0.7
