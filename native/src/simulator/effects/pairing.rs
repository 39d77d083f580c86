//! Which places in two builds are the same place, and whether they hold the same.
//!
//! Globals go by their names. Heap blocks go by the pointers to them, or else by their order. The
//! callers' variables have no known bounds, so they go by the *shifts* between the pointers to them
//! that the two calls were given.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::HeapBlock;
use super::replay::{Event, Replay};
use super::{Place, Signature};
use crate::simulator::memory::{HEAP, STACK};

/// For the expected build and for the other.
type Both<T> = [T; 2];
/// A bit for each byte of a word.
type Bytes = u8;

/// What lasts from one call to the next.
pub struct Pairing<'a> {
    signature: &'a Signature,
    /// From the number of each build's block to that of the other's.
    partners: Both<FxHashMap<u64, u64>>,
    /// The first blocks that were allocated after the latest call began.
    unseen: Both<u64>,
    /// From the expected build's addresses to the other's.
    shifts: Vec<u32>,
    /// What the latest call may write as it likes.
    scratch: Both<Vec<Range<u32>>>,
}

/// One comparison of the two builds, at one event.
struct Comparison<'a, 'b> {
    pairing: &'a mut Pairing<'b>,
    builds: Both<&'a Replay<'a>>,
    /// The expected build's bytes that may differ. The results are at address 0.
    undefined: &'a mut FxHashSet<u32>,
    /// Whether it adds to `undefined`, or else reports.
    is_learning: bool,
    is_at_exit: bool,
    /// Whether the same block may have another address in each.
    have_heaps_diverged: bool,
    reached: FxHashSet<u64>,
    to_visit: Vec<Both<HeapBlock>>,
}

fn bytes_in(word: u32, range: &Range<u32>) -> Bytes {
    let [low, high] = [range.start, range.end].map(|edge| edge.saturating_sub(word).min(4));
    ((1 << high) - 1) & !((1 << low) - 1)
}

fn offsets(bytes: Bytes) -> impl Iterator<Item = u32> {
    (0..4).filter(move |byte| bytes >> byte & 1 != 0)
}

/// The first is of the build `side`.
fn in_order<T>(side: usize, own: T, other: T) -> Both<T> {
    if side == 0 { [own, other] } else { [other, own] }
}

impl<'b> Pairing<'b> {
    pub fn new(signature: &'b Signature) -> Self {
        let (partners, scratch) = Default::default();
        Pairing { signature, partners, unseen: [0, 0], shifts: Vec::new(), scratch }
    }

    pub fn add_differences(
        &mut self,
        event: Event,
        expected: &Replay,
        filled: &Replay,
        undefined: &mut FxHashSet<u32>,
    ) {
        self.compare_at(event, [expected, filled], undefined, true);
    }

    pub fn first_difference(
        &mut self,
        event: Event,
        expected: &Replay,
        actual: &Replay,
        undefined: &mut FxHashSet<u32>,
    ) -> Option<Place> {
        self.compare_at(event, [expected, actual], undefined, false)
    }

    fn compare_at(
        &mut self,
        event: Event,
        builds: Both<&Replay>,
        undefined: &mut FxHashSet<u32>,
        is_learning: bool,
    ) -> Option<Place> {
        let mut comparison = Comparison {
            pairing: self,
            builds,
            undefined,
            is_learning,
            is_at_exit: event == Event::Stopped,
            have_heaps_diverged: builds[0].blocks.history != builds[1].blocks.history,
            reached: FxHashSet::default(),
            to_visit: Vec::new(),
        };
        match event {
            Event::Called => {
                comparison.pair_callers_blocks();
                None
            }
            Event::Returned | Event::Abandoned => {
                comparison.after_call(event == Event::Returned).err()
            }
            Event::Stopped => comparison.at_exit().err(),
        }
    }
}

impl Comparison<'_, '_> {
    fn arguments(&self, index: usize) -> Both<u32> {
        self.builds.map(|build| build.arguments[index])
    }

    fn pair_callers_blocks(&mut self) {
        for index in 0..self.pairing.signature.argument_registers {
            self.follow(self.arguments(index));
        }
        let mut by_size: BTreeMap<u32, Both<Vec<HeapBlock>>> = BTreeMap::new();
        for (side, build) in self.builds.into_iter().enumerate() {
            let (live, partners) = (&build.blocks.by_number, &mut self.pairing.partners[side]);
            let unseen =
                std::mem::replace(&mut self.pairing.unseen[side], build.blocks.next_number);
            for (_, block) in live.range(unseen..).filter(|(key, _)| !partners.contains_key(key)) {
                by_size.entry(block.size).or_default()[side].push(*block);
            }
            if partners.len() > 2 * live.len() + 1024 {
                partners.retain(|number, _| live.contains_key(number));
            }
        }
        for [left, right] in by_size.into_values().filter(|[a, b]| a.len() == b.len()) {
            left.into_iter().zip(right).for_each(|blocks| self.pair(blocks.into()));
        }
    }

    fn pair(&mut self, [left, right]: Both<HeapBlock>) {
        self.pairing.partners[0].insert(left.number, right.number);
        self.pairing.partners[1].insert(right.number, left.number);
    }

    fn partner(&self, side: usize, block: HeapBlock) -> Option<HeapBlock> {
        let number = self.pairing.partners[side].get(&block.number)?;
        self.builds[1 - side].blocks.by_number.get(number).copied()
    }

    /// If two words point at the same place in what may be the same block, it is compared too.
    fn follow(&mut self, [a, b]: Both<u32>) {
        let Some(left) = self.builds[0].blocks.at(a) else { return };
        let Some(right) = self.builds[1].blocks.at(b) else { return };
        let [partners, others] = &self.pairing.partners;
        // In heaps that differ, a word that is the same in both is more likely a number.
        let is_likely =
            !self.have_heaps_diverged || left.size == right.size && (a != b || a == left.start);
        let is_pair = match partners.get(&left.number) {
            Some(&partner) => partner == right.number,
            None => is_likely && !others.contains_key(&right.number),
        };
        if is_pair && a - left.start == b - right.start && self.reached.insert(left.number) {
            self.pair([left, right]);
            self.to_visit.push([left, right]);
        }
    }

    /// Where the other build has what `side` has at an address outside the stack.
    fn counterpart(&self, side: usize, address: u32) -> Option<u32> {
        let (build, other) = (self.builds[side], self.builds[1 - side]);
        if let Some(block) = build.blocks.at(address) {
            return Some(self.partner(side, block)?.start + (address - block.start));
        }
        let object = build.compared.holding(address).or(build.objects.holding(address))?;
        Some(other.named.get(&object.name)? + (address - object.address))
    }

    fn find_shifts(&mut self) {
        let traces = self.builds.map(Replay::trace);
        let mut shifts = std::mem::take(&mut self.pairing.shifts);
        shifts.clear();
        shifts.push(traces[1].frame.wrapping_sub(traces[0].frame));
        let add = |shifts: &mut Vec<u32>, [a, b]: Both<u32>| {
            let shift = b.wrapping_sub(a);
            if traces[0].is_callers(a) && traces[1].is_callers(b) && !shifts.contains(&shift) {
                shifts.push(shift);
            }
        };
        for index in 0..self.pairing.signature.argument_registers {
            add(&mut shifts, self.arguments(index));
        }
        // A pointer is loaded before what it points at, so one pass finds them all.
        for &holder in &traces[0].holders {
            let is_on_stack = STACK.contains(&holder);
            for index in 0..if is_on_stack { shifts.len() } else { 1 } {
                let place = match is_on_stack {
                    true => Some(holder.wrapping_add(shifts[index])),
                    false => self.counterpart(0, holder),
                };
                if let Some(&pointer) = place.and_then(|place| traces[1].received.get(&place)) {
                    add(&mut shifts, [traces[0].received[&holder], pointer]);
                }
            }
        }
        self.pairing.shifts = shifts;
    }

    /// The arguments on the stack; the copies of structs; and a struct result that one caller takes
    /// on its stack and the other in its final place. Each reaches to the next object known.
    fn find_scratch(&mut self) {
        let signature = self.pairing.signature;
        let [first, other_first] = self.arguments(0);
        let is_redirected = signature.argument_registers > 0
            && STACK.contains(&first) != STACK.contains(&other_first);
        for (build, scratch) in self.builds.into_iter().zip(&mut self.pairing.scratch) {
            let trace = build.trace();
            scratch.clear();
            scratch.push(trace.frame..trace.frame.saturating_add(signature.stack_bytes));
            let words = signature.copies.iter().copied().chain(is_redirected.then_some(0));
            for &start in words.filter_map(|word| build.arguments.get(word as usize)) {
                let passed = &build.arguments[..signature.argument_registers];
                let later = passed.iter().chain(trace.received.values()).filter(|&&at| at > start);
                let end = match build.blocks.at(start) {
                    Some(block) => block.start + block.size,
                    None if STACK.contains(&start) => later.fold(STACK.end, |end, &at| end.min(at)),
                    None => build.compared.holding(start).map_or(0, |o| o.address + o.size),
                };
                scratch.push(start..end);
            }
        }
    }

    fn after_call(&mut self, has_returned: bool) -> Result<(), Place> {
        self.find_shifts();
        self.find_scratch();
        let [expected, other] = self.builds.map(|build| build.result(self.pairing.signature));
        let results = expected.zip(other).filter(|_| has_returned);
        for (at, ((a, count), (b, _))) in (0..).step_by(4).zip(results) {
            let values = [a, b];
            let differing = self.differing(at, values, bytes_in(0, &(0..count)));
            self.settle(at, differing, || Place::Result)?;
            self.follow(values);
        }
        self.compare_older_places(0)?;
        self.compare_older_places(1)?;
        // A block of the call's own counts only if a pointer to it gets out.
        while let Some([left, right]) = self.to_visit.pop() {
            for (side, block, partner) in [(0, left, right), (1, right, left)] {
                if block.number >= self.builds[side].first_own_block {
                    self.compare_in_block(side, block, partner)?;
                }
            }
        }
        Ok(())
    }

    /// All that one call wrote in places that were there before it.
    fn compare_older_places(&mut self, side: usize) -> Result<(), Place> {
        let (build, other) = (self.builds[side], self.builds[1 - side]);
        let (mut words, mut done) = (&build.trace().written[..], 0);
        while let Some(&word) = words.first() {
            let address = word.max(done);
            // Small globals share a word.
            done = address + if address < HEAP.start { 1 } else { 4 - address % 4 };
            if let Some(object) = build.compared.holding(address) {
                done = object.address + object.size;
                if let Some(&start) = other.named.get(&object.name) {
                    let place = |_| Place::Global(object.name.clone());
                    self.compare_written(side, object.address..done, start, place)?;
                }
            } else if STACK.contains(&word) {
                self.compare_on_stack(side, word)?;
            } else if let Some(block) = build.blocks.at(address) {
                done = done.max(block.start + block.size);
                if block.number < build.first_own_block
                    && let Some(partner) = self.partner(side, block)
                {
                    self.compare_in_block(side, block, partner)?;
                }
            }
            words = &words[words.iter().take_while(|&&word| word + 4 <= done).count()..];
        }
        Ok(())
    }

    fn without_scratch(&self, side: usize, word: u32, bytes: Bytes) -> Bytes {
        self.pairing.scratch[side].iter().fold(bytes, |bytes, range| bytes & !bytes_in(word, range))
    }

    fn compare_in_block(
        &mut self,
        side: usize,
        block: HeapBlock,
        partner: HeapBlock,
    ) -> Result<(), Place> {
        let size = block.size.min(partner.size);
        let place = |offset| Place::Heap { size, offset };
        self.compare_written(side, block.start..block.start + size, partner.start, place)
    }

    /// What one call wrote in an object, with the other build's, which is at `start`.
    fn compare_written(
        &mut self,
        side: usize,
        object: Range<u32>,
        start: u32,
        place: impl Fn(u32) -> Place,
    ) -> Result<(), Place> {
        let trace = self.builds[side].trace();
        let first = trace.written.partition_point(|&word| word + 4 <= object.start);
        for &word in trace.written[first..].iter().take_while(|&&word| word < object.end) {
            let offset = word.wrapping_sub(object.start);
            let addresses = in_order(side, word, start.wrapping_add(offset));
            if !self.are_plainly_equal(addresses) {
                let bytes = trace.written_bytes(word) & bytes_in(word, &object);
                self.compare(addresses, self.without_scratch(side, word, bytes), || place(offset))?;
            }
        }
        Ok(())
    }

    /// A byte that one call changed, the other must have written too.
    fn compare_on_stack(&mut self, side: usize, word: u32) -> Result<(), Place> {
        let [trace, other_trace] = [side, 1 - side].map(|side| self.builds[side].trace());
        let bytes = if self.is_learning {
            trace.written_bytes(word)
        } else {
            trace.changed_bytes(word, self.builds[side].memory().word(word))
        };
        let bytes = self.without_scratch(side, word, bytes);
        let mut closest: Vec<(u32, Bytes)> = Vec::new();
        for index in (0..self.pairing.shifts.len()).rev() {
            let shift = self.pairing.shifts[index];
            let other = if side == 0 { word.wrapping_add(shift) } else { word.wrapping_sub(shift) };
            let addresses = in_order(side, word, other);
            let unwritten = self.defined(addresses[0], bytes & !other_trace.written_bytes(other));
            let differing = self.differing_in_memory(addresses, bytes) | unwritten;
            if differing == 0 {
                self.follow(self.values(addresses));
                return Ok(());
            }
            closest.push((addresses[0], differing));
        }
        let fewest = closest.iter().map(|(_, bytes)| bytes.count_ones()).min();
        closest.retain(|(_, bytes)| Some(bytes.count_ones()) == fewest);
        closest.into_iter().try_for_each(|(at, bytes)| self.settle(at, bytes, || Place::Stack))
    }

    fn at_exit(&mut self) -> Result<(), Place> {
        let [expected, other] = self.builds;
        for object in &expected.compared.0 {
            if let Some(&address) = other.named.get(&object.name) {
                let place = |_| Place::Global(object.name.clone());
                self.compare_whole([object.address, address], object.size, place)?;
            }
        }
        while let Some([left, right]) = self.to_visit.pop() {
            let size = left.size.min(right.size);
            self.compare_whole([left.start, right.start], size, |offset| Place::Heap {
                size,
                offset,
            })?;
        }
        Ok(())
    }

    fn compare_whole(
        &mut self,
        starts: Both<u32>,
        size: u32,
        place: impl Fn(u32) -> Place,
    ) -> Result<(), Place> {
        for offset in (0..size).step_by(4) {
            let addresses = starts.map(|start| start + offset);
            if !self.are_plainly_equal(addresses) {
                self.compare(addresses, bytes_in(offset, &(0..size)), || place(offset))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn values(&self, [left, right]: Both<u32>) -> Both<u32> {
        [self.builds[0].memory().word(left), self.builds[1].memory().word(right)]
    }

    /// The same, and with nothing to follow.
    #[inline(always)]
    fn are_plainly_equal(&self, addresses: Both<u32>) -> bool {
        let [a, b] = self.values(addresses);
        a == b && !(HEAP.start..=self.builds[0].blocks.highest_end).contains(&a)
    }

    fn compare(
        &mut self,
        addresses: Both<u32>,
        bytes: Bytes,
        place: impl FnOnce() -> Place,
    ) -> Result<(), Place> {
        if bytes == 15 {
            self.follow(self.values(addresses));
        }
        let differing = self.differing_in_memory(addresses, bytes);
        self.settle(addresses[0], differing, place)
    }

    /// In a packed struct a pointer may straddle two words.
    fn differing_in_memory(&self, addresses: Both<u32>, bytes: Bytes) -> Bytes {
        let mut differing = self.differing(addresses[0], self.values(addresses), bytes);
        for offset in [-3, -2, -1, 1, 2, 3] {
            let covered = differing & bytes_in(4, &((4 + offset) as u32..(8 + offset) as u32));
            if covered != 0 {
                let [a, b] = self.values(addresses.map(|at| at.wrapping_add_signed(offset)));
                differing &= if self.point_alike(a, b) { !covered } else { 15 };
            }
        }
        differing
    }

    fn settle(
        &mut self,
        at: u32,
        bytes: Bytes,
        place: impl FnOnce() -> Place,
    ) -> Result<(), Place> {
        if bytes != 0 && !self.is_learning {
            return Err(place());
        }
        self.undefined.extend(offsets(bytes).map(|byte| at.wrapping_add(byte)));
        Ok(())
    }

    fn defined(&self, at: u32, bytes: Bytes) -> Bytes {
        if bytes == 0 || self.builds[0].saved_registers.contains(&at) {
            return 0;
        }
        let counts = |byte| self.is_learning || !self.undefined.contains(&at.wrapping_add(byte));
        offsets(bytes).filter(|&byte| counts(byte)).fold(0, |bytes, byte| bytes | 1 << byte)
    }

    /// Among `bytes` of the word that the expected build has `at` an address.
    fn differing(&self, at: u32, [a, b]: Both<u32>, bytes: Bytes) -> Bytes {
        let unequal = offsets(bytes).filter(|byte| (a ^ b) >> (8 * byte) & 0xff != 0);
        match unequal.fold(0, |bytes, byte| bytes | 1 << byte) {
            0 => 0,
            _ if self.point_alike(a, b) => 0,
            unequal => self.defined(at, unequal),
        }
    }

    /// Of two words that differ.
    fn point_alike(&self, a: u32, b: u32) -> bool {
        let [left, right] = self.builds;
        // The rest of the stack's addresses are also the floats from 0.5 to 2.
        if left.memory().used_stack().contains(&a) && right.memory().used_stack().contains(&b) {
            let is_dangling = self.is_at_exit || left.trace().is_own(a);
            return is_dangling || self.pairing.shifts.contains(&b.wrapping_sub(a));
        }
        let is_in_heap = |build: &Replay, at| (HEAP.start..=build.blocks.highest_end).contains(&at);
        if is_in_heap(left, a) && is_in_heap(right, b) {
            // Unless they are partners, one may be where a block was that has been freed.
            return match (left.blocks.at(a), right.blocks.at(b)) {
                (Some(one), Some(other))
                    if self.pairing.partners[0].get(&one.number) == Some(&other.number) =>
                {
                    a - one.start == b - other.start
                }
                _ => self.have_heaps_diverged,
            };
        }
        // The end of one object is often the start of another.
        let inside = left.objects.holding(a);
        let mut objects = inside.into_iter().chain(left.objects.holding(a.wrapping_sub(1)));
        let is_same_object = objects.any(|object| {
            right.named.get(&object.name).is_some_and(|&start| {
                let offset = b.wrapping_sub(start);
                offset == a - object.address
                    || object.has_labels
                        && right.objects.holding(b).is_some_and(|o| o.address == start)
            })
        });
        is_same_object || self.are_same_literal(a, b)
    }

    /// String literals have no symbols.
    fn are_same_literal(&self, a: u32, b: u32) -> bool {
        let [left, right] = [(self.builds[0], a), (self.builds[1], b)].map(|(build, start)| {
            let is_literal =
                build.constants.contains(&start) && build.objects.holding(start).is_none();
            let bytes = (start..build.constants.end).map(|at| build.memory().byte(at));
            is_literal.then(|| bytes.take_while(|&byte| byte != 0))
        });
        left.zip(right).is_some_and(|(left, right)| left.eq(right))
    }
}
