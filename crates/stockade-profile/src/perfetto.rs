//! The timeline as a Perfetto trace: a track for each thread, and a slice for each crossing.

use prost::Message;

use crate::Profile;

pub fn render(profile: &Profile) -> Vec<u8> {
    let mut packets = Vec::new();
    for events in profile.timeline.in_order().chunk_by(|left, right| left.thread == right.thread) {
        let track = NOTES_TRACK + 1 + u64::from(events[0].thread);
        packets.push(Packet::track(track, format!("thread {}", events[0].thread)));
        let mut open_until: Vec<u64> = Vec::new();
        for event in events {
            while let Some(end) = open_until.pop_if(|end| *end <= event.start_ns) {
                packets.push(Packet::event(end, track, SLICE_END, None));
            }
            let Some(row) = profile.crossings.get(event.crossing) else { continue };
            packets.push(Packet::event(
                event.start_ns,
                track,
                SLICE_BEGIN,
                Some((row.kind.name(), row.name.clone())),
            ));
            // Rounding may put its end just past that of the slice around it.
            let end = event.start_ns + event.duration_ns;
            open_until.push(open_until.last().map_or(end, |&outer| end.min(outer)));
        }
        packets.extend(open_until.into_iter().rev().map(|end| Packet::event(end, track, SLICE_END, None)));
    }
    if profile.timeline.dropped > 0 {
        let note = format!("{} events were dropped", profile.timeline.dropped);
        packets.push(Packet::track(NOTES_TRACK, "notes".to_owned()));
        packets.push(Packet::event(profile.duration_ns, NOTES_TRACK, INSTANT, Some(("note", note))));
    }
    Trace { packets }.encode_to_vec()
}

const NOTES_TRACK: u64 = 1;
const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const INSTANT: i32 = 3;

// The tags are those of `perfetto.protos`.
#[derive(Message)]
struct Trace {
    #[prost(message, repeated, tag = 1)]
    packets: Vec<Packet>,
}

#[derive(Message)]
struct Packet {
    #[prost(uint64, optional, tag = 8)]
    timestamp: Option<u64>,
    #[prost(uint32, tag = 10)]
    trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = 11)]
    track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = 60)]
    track_descriptor: Option<TrackDescriptor>,
}

#[derive(Message)]
struct TrackEvent {
    #[prost(int32, tag = 9)]
    kind: i32,
    #[prost(uint64, tag = 11)]
    track_uuid: u64,
    #[prost(string, optional, tag = 22)]
    category: Option<String>,
    #[prost(string, optional, tag = 23)]
    name: Option<String>,
}

#[derive(Message)]
struct TrackDescriptor {
    #[prost(uint64, tag = 1)]
    uuid: u64,
    #[prost(string, tag = 2)]
    name: String,
}

impl Packet {
    const EMPTY: Self =
        Self { timestamp: None, trusted_packet_sequence_id: 1, track_event: None, track_descriptor: None };

    fn track(uuid: u64, name: String) -> Self {
        Self { track_descriptor: Some(TrackDescriptor { uuid, name }), ..Self::EMPTY }
    }

    fn event(time: u64, track_uuid: u64, kind: i32, label: Option<(&str, String)>) -> Self {
        let (category, name) = label.map(|(category, name)| (category.to_owned(), name)).unzip();
        Self {
            timestamp: Some(time),
            track_event: Some(TrackEvent { kind, track_uuid, category, name }),
            ..Self::EMPTY
        }
    }
}
