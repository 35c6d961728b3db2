//! What one host thread has recorded. Every list here has a limit; past it, detail goes and totals stay.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use stockade_image::CodeOffset;
use stockade_profile::Histogram;
use stockade_vm::{Interrupter, Meter};

use super::label::{Label, Name};
use crate::Module;
use crate::profile::{Direction, Kind};

const MAX_NODES: usize = 20_000;
const MAX_ROWS: usize = 4_000;
const MAX_MODULES: usize = 64;
const MAX_SAMPLED_FRAMES: usize = 2_000_000;
/// A thread takes this much of the timeline at once.
const EVENTS_CLAIMED: usize = 256;
const OTHERS: &str = "(others)";

#[derive(Clone, Default)]
pub(super) struct Log {
    pub rows: Vec<Row>,
    pub nodes: Vec<Node>,
    pub events: Vec<Event>,
    pub dropped_events: u64,
    /// Stacks, innermost first, by the position of their module.
    pub samples: FxHashMap<(Option<usize>, Box<[CodeOffset]>), u64>,
    /// Those whose positions can be told in words later.
    pub modules: Vec<Module>,
    /// The name that the next call into the guest is to have.
    pub next_call: Option<Label>,
    /// The crossings under way, outermost first.
    open: Vec<Open>,
    /// What happened outside them.
    outside: Level,
    /// The guest thread of each open call into a guest. Entries stay, to be used again.
    threads: Vec<Interrupter>,
    calls_into_guests: usize,
    /// The identity of the guest thread that the sampler knows of.
    sampled_guest: usize,
    /// Most crossings repeat a recent one, and this finds those without a full hash.
    recent: [[(u64, u64, u32); 2]; 32],
    event_room: usize,
    sampled_frames: usize,
    nodes_by_call: FxHashMap<Call, u32>,
    nodes_by_place: FxHashMap<Place, u32>,
    rows_by_name: FxHashMap<Name, u32>,
    given_names: FxHashMap<String, Vec<u32>>,
}

#[derive(Clone)]
pub(super) struct Row {
    pub name: Name,
    pub durations: Histogram,
    pub longest: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub place: Place,
    pub totals: Totals,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub calls: u64,
    pub ticks: u64,
    pub own: Meter,
    pub conversion_ticks: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub parent: Option<u32>,
    pub row: u32,
    /// With the position of its module.
    pub site: Option<(usize, CodeOffset)>,
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub row: u32,
    pub start: u64,
    pub end: u64,
}

/// A [`Place`] as a crossing sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Call {
    parent: Option<u32>,
    module: u64,
    label: Label,
    site: Option<CodeOffset>,
}

#[derive(Clone, Copy)]
struct Open {
    node: u32,
    event: Option<u32>,
    is_inwards: bool,
    start: Meter,
    inside: Level,
}

/// What has happened directly within one crossing.
#[derive(Clone, Copy, Default)]
struct Level {
    /// Spent by nested crossings and by conversions.
    accounted: Meter,
    /// The conversions of a host function's own arguments and result.
    own_conversion: Meter,
    is_converting: bool,
    /// The call that the current conversion is for.
    converted_for: Option<u32>,
}

impl Totals {
    #[inline]
    fn add_conversion(&mut self, spent: Meter) {
        self.conversion_ticks += spent.ticks;
        self.own.bytes += spent.bytes;
    }
}

impl Log {
    /// Returns how many crossings are open around the new one.
    #[inline(always)]
    pub fn begin(
        &mut self,
        module: &Module,
        label: Label,
        site: Option<CodeOffset>,
        is_inwards: bool,
        budget: &AtomicUsize,
    ) -> usize {
        let node = self.node(self.open.last().map(|outer| outer.node), module, label, site);
        self.nodes[node as usize].totals.calls += 1;
        let event = self.new_event(budget);
        let depth = self.open.len();
        self.open
            .push_mut(Open { node, event, is_inwards, inside: Level::default(), start: Meter::default() })
            .start = Meter::read();
        depth
    }

    /// Ends the crossings from `depth` on.
    #[inline(always)]
    pub fn end(&mut self, depth: usize, now: Meter) {
        while let Some([.., open]) = self.open.get(depth..) {
            let (spent, node) = (now - open.start, &mut self.nodes[open.node as usize]);
            node.totals.ticks += spent.ticks;
            node.totals.own += spent - open.inside.accounted;
            if open.inside.own_conversion.ticks > 0 {
                node.totals.add_conversion(open.inside.own_conversion);
            }
            let row = &mut self.rows[node.place.row as usize];
            row.durations.record(spent.ticks);
            row.longest = row.longest.max(spent.ticks);
            if let Some(event) = open.event {
                self.events[event as usize] =
                    Event { row: node.place.row, start: open.start.ticks, end: now.ticks };
            }
            self.calls_into_guests -= usize::from(open.is_inwards);
            self.open.truncate(self.open.len() - 1);
            self.level().accounted += spent;
        }
    }

    #[inline(always)]
    pub fn is_converting(&mut self) -> bool {
        self.level().is_converting
    }

    /// The innermost crossing is the one that the enclosing conversion is for.
    pub fn claim_conversion(&mut self) {
        match &mut self.open[..] {
            [.., outer, inner] => outer.inside.converted_for = Some(inner.node),
            [only] => self.outside.converted_for = Some(only.node),
            [] => {}
        }
    }

    /// Returns what to pass to [`Log::end_conversion`], or `None` if one is under way.
    pub fn begin_conversion(&mut self) -> Option<(Meter, Meter)> {
        let level = self.level();
        (!std::mem::replace(&mut level.is_converting, true)).then(|| {
            level.converted_for = None;
            (Meter::read(), level.accounted)
        })
    }

    /// Charges it to the call that it was for, or else to the host function that it was part of.
    pub fn end_conversion(&mut self, (start, accounted): (Meter, Meter)) {
        let (now, level) = (Meter::read(), self.level());
        let spent = now - start - (level.accounted - accounted);
        level.accounted += spent;
        level.is_converting = false;
        match level.converted_for.take() {
            Some(callee) => {
                let totals = &mut self.nodes[callee as usize].totals;
                totals.ticks += spent.ticks;
                totals.add_conversion(spent);
            }
            None => level.own_conversion += spent,
        }
    }

    /// Moves the innermost crossing, if it leaves the guest, to the row of `text`.
    pub fn rename(&mut self, kind: Option<Kind>, text: &str) {
        let Some(&Open { node: old, .. }) = self.open.last().filter(|open| !open.is_inwards) else { return };
        let place = self.nodes[old as usize].place;
        let kind = kind.unwrap_or(self.rows[place.row as usize].name.kind);
        let Label::Given(row) = self.given_label(text, Direction::GuestToHost, kind) else { return };
        let new = self.node_at(Place { row, ..place });
        // After a reset, the call was counted in the profile before.
        let moved = self.nodes[old as usize].totals.calls.min(1);
        self.nodes[old as usize].totals.calls -= moved;
        self.nodes[new as usize].totals.calls += moved;
        self.open.last_mut().into_iter().for_each(|open| open.node = new);
    }

    pub fn given_label(&mut self, text: &str, direction: Direction, kind: Kind) -> Label {
        let is_it = |&&row: &&u32| {
            (self.rows[row as usize].name.direction, self.rows[row as usize].name.kind) == (direction, kind)
        };
        if let Some(&row) = self.given_names.get(text).and_then(|rows| rows.iter().find(is_it)) {
            return Label::Given(row);
        }
        let row = self.row(Name { text: text.into(), direction, kind });
        if self.rows[row as usize].name.text == text {
            self.given_names.entry(text.into()).or_default().push(row);
        }
        Label::Given(row)
    }

    #[inline(always)]
    pub fn is_in_guest(&self) -> bool {
        self.open.last().is_some_and(|open| open.is_inwards)
    }

    /// The guest thread of the innermost call into a guest, unless it was also the last answer.
    #[inline(always)]
    pub fn newly_running_guest(&mut self) -> Option<&Interrupter> {
        let guest = self.threads.get(self.calls_into_guests.wrapping_sub(1))?;
        (std::mem::replace(&mut self.sampled_guest, guest.identity()) != guest.identity()).then_some(guest)
    }

    pub fn add_sample(&mut self, module: &Module, frames: Box<[CodeOffset]>) {
        let mut key = (self.module_position(module), frames);
        if !self.samples.contains_key(&key) {
            if key.0.is_none() || self.sampled_frames > MAX_SAMPLED_FRAMES {
                key = (None, Box::default());
            }
            self.sampled_frames += key.1.len();
        }
        *self.samples.entry(key).or_default() += 1;
    }

    /// A copy in which all that is open ends at `now`.
    pub fn ended_at(&self, now: u64) -> Self {
        let mut copy = self.clone();
        // Another thread cannot read this one's count of bytes.
        let bytes = self.open.last().map_or(0, |open| (open.start + open.inside.accounted).bytes);
        copy.end(0, Meter { ticks: now, bytes });
        copy
    }

    /// Forgets all figures. What is open goes on from `now`.
    pub fn reset(&mut self, now: u64) {
        self.nodes.iter_mut().for_each(|node| node.totals = Totals::default());
        self.rows.iter_mut().for_each(|row| (row.durations, row.longest) = Default::default());
        for open in &mut self.open {
            open.start = Meter { ticks: now, bytes: (open.start + open.inside.accounted).bytes };
            (open.event, open.inside.accounted, open.inside.own_conversion) = Default::default();
        }
        (self.events, self.event_room, self.dropped_events) = Default::default();
        (self.samples, self.sampled_frames) = Default::default();
    }

    #[inline(always)]
    fn level(&mut self) -> &mut Level {
        self.open.last_mut().map_or(&mut self.outside, |open| &mut open.inside)
    }

    /// Call before the [`Log::begin`] of a crossing inwards.
    #[inline(always)]
    pub fn enter_guest(&mut self, guest: &Interrupter) {
        if self.threads.get(self.calls_into_guests).is_none_or(|known| known.identity() != guest.identity()) {
            self.threads.truncate(self.calls_into_guests);
            self.threads.push(guest.clone());
        }
        self.calls_into_guests += 1;
    }

    #[inline(always)]
    fn new_event(&mut self, budget: &AtomicUsize) -> Option<u32> {
        if self.event_room == 0 {
            if self.dropped_events > 0
                || budget.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(EVENTS_CLAIMED)).is_err()
            {
                self.dropped_events += 1;
                return None;
            }
            self.event_room = EVENTS_CLAIMED;
        }
        self.event_room -= 1;
        self.events.push(Event { row: 0, start: 0, end: 0 });
        Some(self.events.len() as u32 - 1)
    }

    #[inline(always)]
    fn node(&mut self, parent: Option<u32>, module: &Module, label: Label, site: Option<CodeOffset>) -> u32 {
        let place = u64::from(parent.map_or(0, |parent| parent + 1)) << 32
            | u64::from(site.map_or(0, |site| site.0.wrapping_add(1)));
        let callee = module.inner.id() << Label::BITS | label.bits();
        let set = ((place ^ callee).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize;
        match self.recent[set].iter().find(|known| (known.0, known.1) == (place, callee)) {
            Some(known) => known.2,
            None => {
                let node = self.learn_call(Call { parent, module: module.inner.id(), label, site }, module);
                self.recent[set] = [(place, callee, node), self.recent[set][0]];
                node
            }
        }
    }

    #[cold]
    fn learn_call(&mut self, call: Call, module: &Module) -> u32 {
        if let Some(&node) = self.nodes_by_call.get(&call) {
            return node;
        }
        let row = self.row(call.label.name(module, |row| self.rows[row].name.clone()));
        let site = call.site.and_then(|site| Some((self.module_position(module)?, site)));
        let node = self.node_at(Place { parent: call.parent, row, site });
        if self.nodes_by_call.len() >= 2 * MAX_NODES {
            self.nodes_by_call.clear();
        }
        self.nodes_by_call.insert(call, node);
        node
    }

    fn node_at(&mut self, mut place: Place) -> u32 {
        if self.nodes.len() >= MAX_NODES && !self.nodes_by_place.contains_key(&place) {
            place = Place { parent: None, site: None, ..place };
        }
        *self.nodes_by_place.entry(place).or_insert_with(|| {
            self.nodes.push(Node { place, totals: Totals::default() });
            self.nodes.len() as u32 - 1
        })
    }

    fn row(&mut self, mut name: Name) -> u32 {
        if self.rows.len() >= MAX_ROWS && !self.rows_by_name.contains_key(&name) {
            name.text = OTHERS.into();
        }
        *self.rows_by_name.entry(name).or_insert_with_key(|name| {
            self.rows.push(Row { name: name.clone(), durations: Histogram::default(), longest: 0 });
            self.rows.len() as u32 - 1
        })
    }

    fn module_position(&mut self, module: &Module) -> Option<usize> {
        let known = self.modules.iter().position(|known| known.inner.id() == module.inner.id());
        known.or_else(|| {
            (self.modules.len() < MAX_MODULES).then(|| {
                self.modules.push(module.clone());
                self.modules.len() - 1
            })
        })
    }
}
