"""Fourier transforms, filter banks, masks and beamformers, against RETURNN."""

import pytest
from support.axes import IMAGE, SEQUENCE, assert_builds, assert_fails, laid_out, linted, said, tags, text_of
from support.coverage import CANNOT_BUILD

SPECTRUM = {"dim": 4, "dtype": "complex64"}
STFT = {"class": "stft", "frame_size": 6, "frame_shift": 2}
MEL = {"class": "mel_filterbank", "fft_size": 6, "nr_of_filters": 3}
CHANNELS = {"class": "multichannel_stft_layer", "frame_shift": 2, "frame_size": 4, "fft_size": 4, "nr_of_channels": 4}
RESOLUTIONS = {"class": "multichannel_multiresolution_stft_layer", "frame_sizes": [4, 6], "fft_sizes": [4, 8]}
TO_REAL = {"class": "complex_to_alternating_real"}
MASKING = {"class": "signal_masking", "signal": "data", "mask": "data"}
WIENER = {"class": "parametric_wiener_filter", "n_out": 4, "l_overwrite": 1, "p_overwrite": 1, "q_overwrite": 1}

BUILDS = [
    (STFT, {"dim": 1}),
    ({**STFT, "fft_size": 16, "in_spatial_dims": tags("T")}, laid_out("T B")),
    ({**STFT, "class": "istft"}, SPECTRUM),
    ({"class": "dct"}, laid_out("T B F")),
    ({**MEL, "n_out": 3}, SEQUENCE),
    ({"class": "complex_linear_projection", "nr_of_filters": 3}, SEQUENCE),
    ({**TO_REAL, "out_type": {"dim": 8, "dtype": "float32"}}, SPECTRUM),
    ([CHANNELS, {"class": "window", "window_size": 2, "axis": "stag:layer0:multichannel"}], SEQUENCE),
    ({**RESOLUTIONS, "frame_shift": 2}, {"dim": 1}),
    ({"class": "first_t_frames_noise_estimator", "nr_of_frames": 2, "n_out": 4}, SEQUENCE),
    ({**MASKING, "n_out": 4, "from": []}, SEQUENCE),
    ({"class": "split_concatenated_multichannel", "nr_of_channels": 2}, SEQUENCE),
]
FAILS = [
    ("NL205", STFT, SEQUENCE),
    ("NL205", {**STFT, "class": "istft", "fft_size": 16}, SPECTRUM),
    ("NL104", {"class": "dct", "n": 3}, SEQUENCE),
    ("NL103", MEL, SEQUENCE),
    ("NL205", {**MEL, "n_out": 3, "fft_size": 8}, SEQUENCE),
    ("NL205", {**MEL, "n_out": 3}, laid_out("T B F")),
    ("NL205", {"class": "complex_linear_projection", "nr_of_filters": 3}, IMAGE),
    ("NL203", {**TO_REAL, "n_out": 8}, SPECTRUM),
    ("NL205", {**CHANNELS, "nr_of_channels": 2}, SEQUENCE),
    ("NL203", {**MASKING, "n_out": 5}, SEQUENCE),
]


@pytest.mark.parametrize("case", BUILDS)
def test_builds(oracle, case):
    assert_builds(oracle, *case)


@pytest.mark.parametrize("case", FAILS)
def test_fails(oracle, case):
    assert_fails(oracle, *case)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        ({"class": "alternating_real_to_complex", "n_out": 2}, "[B,T,F(2)]"),
        ({"class": "batch_median_pooling", "pool_size": 2}, "[B,T,F(4)]"),
        ({"class": "tile_features", "repetitions": 3}, "[B,T,F(12)]"),
    ],
)
def test_classes_that_are_broken_today(oracle, layer, shape):
    assert layer["class"] in CANNOT_BUILD
    assert_fails(oracle, "NL205", layer)
    assert str(linted(layer, returnn_version="2020-01-12").layers["output"].output) == shape


@pytest.mark.parametrize(
    "layer",
    [
        {"class": "mask_based_gevbeamforming", "from": ["data", "data"], "n_out": 4},
        {"class": "mask_based_mvdrbeamforming", "from": ["data", "data"], "out_type": {"dim": 4}},
        {**WIENER, "from": ["data", "data"]},
        {**WIENER, "from": [], "filter_input": "data", "noise_estimation": "data", "parameters": None},
    ],
)
def test_classes_that_need_an_outside_library(oracle, layer):
    assert layer["class"] in CANNOT_BUILD
    assert oracle.build(text_of(layer, SPECTRUM)).error.type == "ModuleNotFoundError"
    result = linted(layer, SPECTRUM)
    assert (str(result.layers["output"].output), said(result)) == ("[B,T,F(4)]", [])
