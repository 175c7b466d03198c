"""Made-up recordings and images, in the raw formats that datasets use, with a signal planted in each."""

from medomni.studio.preview.dummy_files.patient import Patient
from medomni.studio.preview.dummy_files.vital import TRACKS, write_vital
from medomni.studio.preview.dummy_files.writers import write_bedside, write_family, write_psg, write_sample

__all__ = ["TRACKS", "Patient", "write_bedside", "write_family", "write_psg", "write_sample", "write_vital"]
