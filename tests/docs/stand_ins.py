"""Small made-up files under the names that the examples use."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import wfdb
from docs.examples import ROOT

from hfedsl.data import load
from hfedsl.study.parts.splits import DS1, DS2


def _ecg(folder, names, minutes):
    folder.mkdir()
    recordings = load(f"synthetic:{len(names)}x{minutes}", "ecg").recordings
    for name, each in zip(map(str, names), recordings, strict=True):
        signal = {"p_signal": each.samples, "fmt": ["16"], "write_dir": str(folder)}
        wfdb.wrsamp(name, each.rate_hz, ["mV"], ["MLII"], **signal)
        wfdb.wrann(name, "atr", each.beat_samples, each.beat_labels.tolist(), write_dir=str(folder))


def _motion(folder):
    folder.mkdir()
    for each in load("synthetic:8x1", "motion").recordings:
        table = pd.DataFrame(each.samples, columns=each.channels)
        table["time"], ranges = np.arange(len(table)) / each.rate_hz, each.labels["activity"]
        for start, stop, name in zip(ranges.starts, ranges.stops, ranges.names, strict=True):
            table.loc[start : stop - 1, "label"] = name
        table.to_csv(folder / f"{each.name}.csv", index=False, float_format="%.3f")


def write_stand_ins(folder):
    """Gives the file or folder for each name."""
    _ecg(folder / "mitdb", (*DS1[:6], *DS2[:1], 223), 0.5)
    _ecg(folder / "ecg", range(8), 1)
    _ecg(folder / "other-ecg", ["a"], 6)
    _motion(folder / "motion")
    with zipfile.ZipFile(folder / "motion.zip", "w") as archive:
        for path in (folder / "motion").iterdir():
            archive.write(path, path.name)
    shutil.copytree(ROOT / "models" / "pretrained", folder / "run")
    names = {
        "mitdb": ["mitdb"],
        "ecg": ["labelled", "everyone"],
        "other-ecg": ["my-ecg", "checked"],
        "motion": ["my-recordings", "my-csv-files"],
        "motion.zip": ["hapt.zip"],
        "run": ["runs/mine"],
    }
    return {name: folder / made for made, used in names.items() for name in used}
