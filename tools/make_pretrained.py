"""Train the shipped model into models/pretrained: make_pretrained.py [MIT-BIH's folder]."""

import shutil
import sys
import tempfile
from pathlib import Path

import wfdb

import hfedsl
from hfedsl.data.physionet import MITDB
from hfedsl.folders import write_atomically, write_json
from hfedsl.study.output.run_folder import PRETRAINED, RunFolder

TARGET = Path(__file__).resolve().parents[1] / "models" / PRETRAINED
# Four people are too few to learn pacing from.
PACED = ["102", "104", "107", "217"]
# A record's two leads and two that lie between them, in which ectopic beats look different again.
LEADS = {"a": [1, 0], "b": [0, 1], "c": [1, 0.7], "d": [1, -0.7]}


def write_each_lead(files: list[Path], folder: Path) -> None:
    """As a wearer of its own, since a wearable may sit anywhere on the chest."""
    for header in (path for path in files if path.suffix == ".hea" and path.stem not in PACED):
        record = wfdb.read_record(header, layout="uniform")
        recorded_mv = record.signals.values - record.signals.values.mean(axis=0)
        equally_strong = recorded_mv / recorded_mv.std(axis=0) * recorded_mv[:, 0].std()
        for name, weights in LEADS.items():
            stem = folder / f"{header.stem}{name}"
            lead = record.select(channels=[0]).with_values((equally_strong @ weights)[:, None])
            wfdb.write_record(stem, lead, formats="16")
            shutil.copyfile(header.with_suffix(".atr"), stem.with_suffix(".atr"))


def main(data: str = "") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        leads, run = Path(scratch) / "leads", Path(scratch) / "run"
        leads.mkdir()
        write_each_lead(list(Path(data).iterdir()) if data else MITDB.fetch(), leads)
        metrics = hfedsl.train("ecg", leads, run, split="windows")
        TARGET.mkdir(exist_ok=True)
        for name in ("recipe.toml", "model.npz"):
            write_atomically(TARGET / name, (run / name).read_bytes())
        write_json(TARGET / "run.json", RunFolder(run).record.model_dump() | {"data": "mitdb"})
    print(f"{metrics['model_sha256']}: {metrics['accuracy']:.2%} on its wearers' held-out beats")


if __name__ == "__main__":
    main(*sys.argv[1:2])
