"""Maps a C parser over many files on a Dask cluster. One bad file costs one task, and no worker."""

import tempfile
from pathlib import Path

from dask.distributed import Client, LocalCluster

import stockade


def count_records(parser: stockade.Library, path: Path) -> int:
    data = path.read_bytes()
    return int(parser.count_records(data, len(data)))


def write_files(folder: Path) -> list[Path]:
    record = (5).to_bytes(4, "little") + b"hello"
    paths = [folder / f"{count:03}.rec" for count in range(100)]
    for count, path in enumerate(paths):
        path.write_bytes(record * count)
    paths[13].write_bytes((1 << 31).to_bytes(4, "little"))
    return paths


def main() -> None:
    parser = stockade.load(Path(__file__).with_name("records.c"), timeout=10)
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2, threads_per_worker=2, dashboard_address="127.0.0.1:0", silence_logs=50
        ) as cluster,
        Client(cluster) as client,
    ):
        paths = write_files(Path(folder))
        counts, failures = [], []
        for path, task in zip(paths, client.map(count_records, [parser] * len(paths), paths), strict=True):
            try:
                counts.append(task.result())
            except stockade.Trap as trap:
                failures.append(f"{path.name}: {str(trap).splitlines()[0]}")
        print(f"{len(counts)} files hold {sum(counts)} records", *failures, sep="\n")


if __name__ == "__main__":
    main()
