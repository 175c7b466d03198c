"""The fields of DICOM, PNG and JPEG that change what a pixel means."""

from datetime import datetime

import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image
from pydicom import examples, uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, get_decoder

from medomni.core.errors import MedOmniError
from medomni.core.families.data import MissingDecoder, Pixels
from medomni.core.families.formats.dicom import dataset_of
from medomni.core.families.reading import read
from medomni.core.families.staging import stage, why_not
from tests.core.loading.test_files_as_saved import events, set_option

CXR, PHOTO, OCT = "cxr-radiograph-2d", "fundus-photography-2d", "oct-volume-raster-mono8-3d"
HEIGHTS = "retinal-heightmap-surfaces-f32"
BYTES = np.uint8([[0, 10, 20], [30, 40, 255]])


def item(**tags):
    one = Dataset()
    one.update(tags)
    return [one]


def table(entries, first, bits):
    (one,) = item()
    one.add_new("LUTDescriptor", "US", [len(entries), first, bits])
    one.add_new("LUTData", "OW", np.array(entries, "<u2").tobytes())
    return [one]


def length(slope):
    unit = item(CodeValue="um")
    return item(RealWorldValueSlope=slope, RealWorldValueIntercept=0.0, MeasurementUnitsCodeSequence=unit)


@pytest.fixture
def dicom(tmp_path):
    def write(values, frames=False, **tags):
        file = dataset_of(Pixels(values, frames=frames))
        for keyword in [keyword for keyword in tags if keyword.startswith("PixelPadding")]:
            file.add_new(keyword, "US", tags.pop(keyword))
        file.update(tags)
        file.save_as(tmp_path / "a.dcm", enforce_file_format=True)
        return tmp_path / "a.dcm"

    return write


@pytest.mark.parametrize(
    ("stored", "tags", "shown"),
    [
        (np.uint8([0, 55]), {"PresentationLUTShape": "INVERSE"}, [255, 200]),
        (
            np.uint8([0, 55]),
            {"PresentationLUTShape": "INVERSE", "PhotometricInterpretation": "MONOCHROME1"},
            [255, 200],
        ),
        (np.uint16([0, 1, 5]), {"RescaleSlope": -2, "RescaleIntercept": 10}, [255, 204, 0]),
        (
            np.uint16([9, 100, 151, 355, 4000]),
            {"WindowCenter": [228, 5], "WindowWidth": [256, 9]},
            [0, 0, 51, 255, 255],
        ),
        (
            np.uint16([100, 151]),
            {"WindowCenter": 228, "WindowWidth": 256, "PhotometricInterpretation": "MONOCHROME1"},
            [255, 204],
        ),
        (
            np.uint16([0, 100, 999]),
            {"WindowCenter": 100, "WindowWidth": 8, "VOILUTFunction": "SIGMOID"},
            [0, 128, 255],
        ),
        (np.uint16([0, 5, 6, 7, 99]), {"VOILUTSequence": table([0, 819, 4095], 5, 12)}, [0, 0, 51, 255, 255]),
        (np.uint16([0, 1, 2]), {"ModalityLUTSequence": table([500, 0, 100], 0, 16)}, [255, 0, 51]),
        (np.uint16([0x8000, 0x0FFF, 0x07FF]), {"BitsStored": 12, "HighBit": 11}, [0, 255, 127]),
        (np.int16([0x0FFF, 0, 4]), {"BitsStored": 12, "HighBit": 11}, [0, 51, 255]),
        (np.int16([-2000, 10, 11, 15]), {"PixelPaddingValue": 2**16 - 2000}, [0, 0, 51, 255]),
        (
            np.uint16([4000, 4095, 10, 11, 15]),
            {"PixelPaddingValue": 4095, "PixelPaddingRangeLimit": 4000},
            [0, 0, 0, 51, 255],
        ),
        (np.uint8([0, 55]), {"PixelPaddingValue": 0, "PhotometricInterpretation": "MONOCHROME1"}, [0, 200]),
    ],
)
def test_brightness_is_what_a_viewer_shows(dicom, stored, tags, shown):
    assert read(CXR, dicom(stored[None], **tags)).values.tolist() == [shown]


def test_a_real_window_and_palette_agree_with_pydicom():
    file = pydicom.dcmread(path := examples.get_path("mr"))
    windowed = apply_voi_lut(apply_modality_lut(file.pixel_array, file), file)
    np.testing.assert_allclose(read(CXR, path).values, (windowed + 2**15) / 257, atol=0.51)
    file = pydicom.dcmread(path := examples.get_path("palette_color"))
    np.testing.assert_allclose(
        read(PHOTO, path).values, apply_color_lut(file.pixel_array, file) / 256, atol=1
    )


def test_planes_and_ybr_become_rgb(dicom):
    red_then_grey = np.uint8([76, 90, 85, 128, 255, 128]).reshape(1, 2, 3)  # Y, Y, Cb, Cb, Cr, Cr.
    path = dicom(red_then_grey, PhotometricInterpretation="YBR_FULL", PlanarConfiguration=1)
    np.testing.assert_allclose(read(PHOTO, path).values, [[[255, 0, 0], [90, 90, 90]]], atol=1)


def test_each_frame_has_its_own_rescale_and_spacing(dicom):
    groups = [
        *item(PixelMeasuresSequence=item(PixelSpacing=[1, 1])),
        *item(
            PixelMeasuresSequence=item(PixelSpacing=[1, 2]),
            PixelValueTransformationSequence=item(RescaleSlope=5, RescaleIntercept=0),
        ),
    ]
    pixels = read(OCT, dicom(np.uint8([[[0, 1]], [[0, 1]]]), True, PerFrameFunctionalGroupsSequence=groups))
    assert (pixels.values.ravel().tolist(), pixels.spacing_mm) == ([0, 51, 0, 255], None)


def test_measurements_are_not_windowed_and_keep_their_scale(dicom):
    tags = {
        "FloatPixelPaddingValue": -1.0,
        "FloatPixelPaddingRangeLimit": -9.0,
        "WindowCenter": 1,
        "WindowWidth": 2,
    }
    heights = np.float32([[[-5, 300]], [[-1, 400]]])
    pixels = read(HEIGHTS, dicom(heights, True, RealWorldValueMappingSequence=length(2.0), **tags))
    np.testing.assert_array_equal(pixels.values.ravel(), [np.nan, 300, np.nan, 400])
    assert pixels.value_mm == 0.002
    groups = [item(RealWorldValueMappingSequence=length(slope))[0] for slope in (2.0, 3.0)]
    assert "differs by frame" in why_not(
        HEIGHTS, dicom(heights, True, PerFrameFunctionalGroupsSequence=groups)
    )


@pytest.mark.parametrize(
    ("stored", "tags"),
    [
        (BYTES, {"PatientOrientation": ["L", "F"]}),
        (BYTES[:, ::-1], {"PatientOrientation": ["R", "F"]}),
        (BYTES[::-1], {"PatientOrientation": ["A", "HL"]}),
        (np.rot90(BYTES), {"PatientOrientation": ["F", "R"]}),
        (BYTES[::-1, ::-1], {"ImageOrientationPatient": [-1, 0, 0, 0, 0, 1]}),
        (BYTES, {"PatientOrientation": ["R", "P"]}),
    ],
)
def test_a_radiograph_is_staged_head_up_and_not_mirrored(dicom, tmp_path, stored, tags):
    np.testing.assert_array_equal(Image.open(stage(CXR, dicom(stored, **tags), tmp_path, "0").path), BYTES)


def test_oblong_pixels_keep_the_true_shape(dicom, tmp_path):
    assert read(CXR, dicom(BYTES, PixelAspectRatio=[2, 1])).values.shape == (4, 3)
    pixels = read(CXR, dicom(BYTES, ImagerPixelSpacing=[0.1, 0.2]))
    assert (pixels.values.shape, pixels.spacing_mm) == ((2, 6), (0.1, 0.1))
    volume = stage(OCT, dicom(np.stack([BYTES] * 2), True, PixelAspectRatio=[1, 3]), tmp_path, "0")
    assert pydicom.dcmread(volume.path).PixelAspectRatio == [1, 3]
    Image.fromarray(BYTES).save(tmp_path / "a.png", dpi=(200, 100))
    assert read(CXR, tmp_path / "a.png").values.shape == (4, 3)


@pytest.mark.parametrize(
    "tags",
    [
        {
            "ShutterShape": "RECTANGULAR",
            "ShutterLeftVerticalEdge": 5,
            "ShutterRightVerticalEdge": 7,
            "ShutterUpperHorizontalEdge": 2,
            "ShutterLowerHorizontalEdge": 4,
        },
        {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [3, 6], "RadiusOfCircularShutter": 1},
        {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [2, 5, 2, 7, 4, 6]},
    ],
)
def test_what_a_shutter_hides_is_black(dicom, tags):
    rows, columns = np.nonzero(read(CXR, dicom(np.full((8, 8), 9, np.uint8), **tags)).values)
    assert (set(rows), set(columns)) == ({1, 2, 3}, {4, 5, 6})


@pytest.mark.parametrize(
    ("tags", "named"),
    [
        ({"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "IDENTITY"}, "IDENTITY with"),
        ({"PresentationLUTShape": "LIN OD"}, "LIN OD"),
        ({"PresentationLUTSequence": table([0, 1], 0, 12)}, "Presentation LUT Sequence"),
        ({"PhotometricInterpretation": "YBR_PARTIAL_422"}, "YBR_PARTIAL_422"),
        ({"BitsStored": 6}, "High Bit"),
        ({"ShutterShape": "BITMAP"}, "Shutter Shape BITMAP"),
    ],
)
def test_what_is_not_honoured_is_named(dicom, tags, named):
    assert named in why_not(CXR, dicom(BYTES, **tags))


def test_a_missing_decoder_stops_staging_with_the_install_command(tmp_path):
    if get_decoder(uid.JPEGLosslessSV1).is_available:
        pytest.skip("A decoder of lossless JPEG is installed.")
    file = dataset_of(Pixels(BYTES))
    file.file_meta.TransferSyntaxUID, file.PixelData = uid.JPEGLosslessSV1, encapsulate([b"\xff\xd8\xff\xd9"])
    file.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    with pytest.raises(MissingDecoder, match=r"JPEG Lossless.*`pip install python-gdcm`"):
        stage(CXR, tmp_path / "a.dcm", tmp_path, "0")


def test_png_depth_transparency_palette_and_animation(tmp_path):
    def shown(image, **options):
        image.save(tmp_path / "a.png", **options)
        return read(CXR, tmp_path / "a.png").values.ravel().tolist()

    assert shown(Image.fromarray(np.uint16([[1000, 2000, 6000]]))) == [0, 51, 255]
    assert shown(Image.fromarray(np.uint8([[[200, 0], [200, 255], [255, 51]]]))) == [0, 200, 51]
    indexed = Image.fromarray(np.uint8([[0, 1, 2]]))
    indexed.putpalette([255] * 3 + [7] * 3 + [90] * 3)
    assert shown(indexed, transparency=2) == [255, 7, 0]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 2
    assert shown(Image.fromarray(np.uint16([[0, 999]])), exif=exif) == [255, 0]
    Image.fromarray(BYTES).save(tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(~BYTES)])
    assert "animation" in why_not(CXR, tmp_path / "a.png")


def test_a_time_with_an_offset_is_loaded_by_the_hospitals_clock(clinic, dicom):
    (folder := clinic.path / f"xray/{clinic.stays[0]['id']}").mkdir(parents=True)
    dicom(BYTES, AcquisitionDateTime="20200304101500", TimezoneOffsetFromUTC="+0000").rename(folder / "a.dcm")
    rule = f"{{code: FILE//{CXR}, known: header_start, file: {{}}}}"
    clinic.edit(
        "package.yaml", "  labs:\n", f"  xray:\n    tree: xray/{{id}}/*.dcm\n    events: [{rule}]\n  labs:\n"
    )
    with pytest.raises(MedOmniError, match="timezone"):
        events(clinic)
    set_option(clinic, "timezone: Asia/Seoul")
    assert events(clinic).filter(code=f"FILE//{CXR}")["time"].to_list() == [datetime(2020, 3, 4, 19, 15)]
