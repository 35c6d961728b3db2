"""Reads a trace with Perfetto's own schema."""

import subprocess
from collections import Counter
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

HERE = Path(__file__).parent


def test_the_trace_fits_the_schema_and_its_slices_nest(tmp_path):
    path = tmp_path / "profile.pftrace"
    command = [HERE / "../../target/release/stockade", "run", f"--profile={path}", HERE / "guest.c"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    trace = Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size

    open_slices, times, paths = {}, Counter(), Counter()
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id
        if packet.HasField("track_descriptor"):
            open_slices[packet.track_descriptor.uuid] = []
            continue
        event = packet.track_event
        assert packet.timestamp >= times[event.track_uuid]
        times[event.track_uuid] = packet.timestamp
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            open_slices[event.track_uuid].append(event.name)
            paths[tuple(open_slices[event.track_uuid])] += 1
        else:
            assert event.type == TrackEvent.TYPE_SLICE_END
            open_slices[event.track_uuid].pop()
    assert list(open_slices.values()) == [[], []]
    assert paths["main",] == 1
    assert paths["(guest thread)", "write"] == 300
