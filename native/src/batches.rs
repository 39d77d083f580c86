//! Exact scheduling of field operations in batches, on several multipliers and one adder.
//!
//! `CycleSearch` searches over sets of finished operations, and keeps only moves that no other beats.
//! `LocationSearch` then tries every order that `CycleSearch` says can still finish in the best time.

use rustc_hash::{FxHashMap, FxHashSet};

/// Operations, as bits. They are numbered in topological order.
pub type Set = u128;

/// A graph of field operations, and the coprocessor that runs it.
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Problem {
    pub products: Set,
    pub operands: Vec<Set>,
    /// The users of each operation's result, and then of each input that may be overwritten.
    pub users: Vec<Set>,
    /// Which of those values are outputs.
    pub kept: Vec<bool>,
    pub multipliers: u32,
    pub multiply: u32,
    /// For each product of a batch.
    pub transfer: u32,
    pub add: u32,
}

/// Products that start together, and the sums that run beside them.
#[derive(Clone, Default)]
pub struct Batch {
    pub products: Set,
    pub sums: Vec<usize>,
}

/// A schedule, and what is proven of it.
pub struct Solution {
    pub batches: Vec<Batch>,
    pub fewest_cycles: bool,
    pub fewest_locations: bool,
}

pub fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// Improves on `start`, within about `work` steps for each of the two goals.
pub fn solve(problem: &Problem, start: Vec<Batch>, work: u64) -> Solution {
    let mut cycles = CycleSearch::new(problem, work);
    let mut best = start;
    while problem.time(&best) > 0 && cycles.can_finish(0, problem.time(&best) - 1) {
        best = cycles.quickest_known();
    }
    let fewest_cycles = cycles.work > 0;
    cycles.work = work;
    let budget = problem.time(&best);
    while let Some(limit) = problem.peak(&best).checked_sub(1) {
        let mut search = LocationSearch { cycles: &mut cycles, limit, failed: Default::default() };
        match search.finish(0, budget).filter(|_| problem.live(0, 0) <= limit) {
            Some(reversed) => best = reversed.into_iter().rev().collect(),
            None => break,
        }
    }
    Solution { batches: best, fewest_cycles, fewest_locations: fewest_cycles && cycles.work > 0 }
}

impl Problem {
    fn all(&self) -> Set {
        Set::MAX.checked_shr(Set::BITS - self.operands.len() as u32).unwrap_or(0)
    }

    fn cost(&self, products: u32, sums: u32) -> u32 {
        let multiplying = if products > 0 { self.multiply + self.transfer * products } else { 0 };
        multiplying.max(self.add * sums)
    }

    fn time(&self, batches: &[Batch]) -> u32 {
        let cost = |batch: &Batch| self.cost(batch.products.count_ones(), batch.sums.len() as u32);
        batches.iter().map(cost).sum()
    }

    fn ready(&self, among: Set, done: Set) -> Set {
        let is_ready = |&at: &usize| self.operands[at] & !done == 0;
        members(among & !done).filter(is_ready).fold(0, |set, at| set | 1 << at)
    }

    /// The sums that need no further product.
    fn free_sums(&self, done: Set) -> Set {
        let sums = members(self.all() & !self.products & !done);
        sums.fold(0, |set, at| set | Set::from(self.operands[at] & !(done | set) == 0) << at)
    }

    /// Values in memory, while the products `in_flight` have read their operands but not written.
    fn live(&self, done: Set, in_flight: Set) -> u32 {
        let exists = |at: usize| at >= self.operands.len() || done >> at & 1 == 1;
        let is_needed = |at: usize| self.kept[at] || self.users[at] & !(done | in_flight) != 0;
        (0..self.users.len()).filter(|&at| exists(at) && is_needed(at)).count() as u32
    }

    fn peak(&self, batches: &[Batch]) -> u32 {
        let (mut done, mut peak) = (0, self.live(0, 0));
        for batch in batches {
            for &sum in &batch.sums {
                done |= 1 << sum;
                peak = peak.max(self.live(done, batch.products));
            }
            done |= batch.products;
            peak = peak.max(self.live(done, 0));
        }
        peak
    }
}

/// Sums, and then a batch with products; or only the last sums.
#[derive(Clone, Copy)]
struct Move {
    first: Set,
    products: Set,
    beside: Set,
    cost: u32,
}

impl Move {
    fn does(&self) -> Set {
        self.first | self.products | self.beside
    }
}

/// A branch-and-bound search for the fewest cycles.
struct CycleSearch<'a> {
    problem: &'a Problem,
    ancestors: Vec<Set>,
    descendants: Vec<Set>,
    /// Cycles on the longest path from each operation, and the most products on one.
    tails: Vec<(u32, u32)>,
    at_least: FxHashMap<Set, u32>,
    /// The cycles of a way to finish, and its first move.
    completions: FxHashMap<Set, (u32, Move)>,
    work: u64,
}

impl<'a> CycleSearch<'a> {
    fn new(problem: &'a Problem, work: u64) -> Self {
        let count = problem.operands.len();
        let (mut ancestors, mut descendants) = (vec![0; count], vec![0; count]);
        let mut tails = vec![(0, 0); count];
        for (at, &operands) in problem.operands.iter().enumerate() {
            ancestors[at] = members(operands).fold(operands, |set, node| set | ancestors[node]);
        }
        for at in (0..count).rev() {
            let (users, is_product) = (problem.users[at], (problem.products >> at & 1) as u32);
            descendants[at] = members(users).fold(users, |set, node| set | descendants[node]);
            let longest =
                |of: fn((u32, u32)) -> u32| members(users).map(|node| of(tails[node])).max();
            tails[at] = (
                longest(|tail| tail.0).unwrap_or(0) + problem.cost(is_product, 1 - is_product),
                longest(|tail| tail.1).unwrap_or(0) + is_product,
            );
        }
        let (at_least, completions) = Default::default();
        CycleSearch { problem, ancestors, descendants, tails, at_least, completions, work }
    }

    fn spend(&mut self) -> bool {
        crate::stopping::check();
        self.work = self.work.saturating_sub(1);
        self.work > 0
    }

    fn lower_bound(&self, done: Set) -> u32 {
        let problem = self.problem;
        let left = problem.all() & !done;
        let (products, sums) = (left & problem.products, left & !problem.products);
        let path = members(left).map(|at| self.tails[at].0).max().unwrap_or(0);
        let plain = path.max(problem.add * sums.count_ones());
        if products == 0 {
            return plain;
        }
        // The products with h or more on their path end h - 1 batches before the last.
        let mut at_height = [0u32; Set::BITS as usize + 1];
        members(products).for_each(|at| at_height[self.tails[at].1 as usize] += 1);
        let (mut higher, mut batches) = (0, 0);
        for height in (1..=products.count_ones()).rev() {
            higher += at_height[height as usize];
            if higher > 0 {
                batches = batches.max(higher.div_ceil(problem.multipliers) + height - 1);
            }
        }
        // What the first batch's products need, and what the last one's feed, overlaps with nothing.
        let exposed = |relatives: &[Set], in_batch: u32| {
            let ends = members(products).map(|at| relatives[at] & left);
            let mut counts: Vec<u32> =
                ends.filter(|end| end & products == 0).map(Set::count_ones).collect();
            counts.sort_unstable();
            counts[(in_batch as usize).clamp(1, counts.len()) - 1]
        };
        let with = |batches: u32| {
            let forced = higher.saturating_sub((batches - 1).saturating_mul(problem.multipliers));
            let alone = exposed(&self.ancestors, forced) + exposed(&self.descendants, forced);
            batches * problem.multiply + higher * problem.transfer + alone * problem.add
        };
        plain.max(with(batches).min(with(batches + 1)))
    }

    /// False also once the work is spent.
    fn can_finish(&mut self, done: Set, budget: u32) -> bool {
        if done == self.problem.all()
            || self.completions.get(&done).is_some_and(|known| known.0 <= budget)
        {
            return true;
        }
        if self.at_least.get(&done).is_some_and(|&bound| bound > budget) || !self.spend() {
            return false;
        }
        let mut moves = Vec::new();
        if self.lower_bound(done) <= budget {
            moves = self.moves(done, budget);
        }
        for (_, step) in moves {
            let after = done | step.does();
            if self.can_finish(after, budget - step.cost) {
                let rest = self.completions.get(&after).map_or(0, |known| known.0);
                self.completions.insert(done, (step.cost + rest, step));
                return true;
            }
        }
        if self.work > 0 {
            self.at_least.insert(done, budget + 1);
        }
        false
    }

    /// Those that may fit the budget, likeliest first.
    fn moves(&mut self, done: Set, budget: u32) -> Vec<(u32, Move)> {
        let problem = self.problem;
        let (left, free) = (problem.all() & !done, problem.free_sums(done));
        if left & problem.products == 0 {
            let cost = problem.cost(0, left.count_ones());
            return vec![(cost, Move { first: left, products: 0, beside: 0, cost })];
        }
        let mut moves = Vec::new();
        let within_reach = problem.ready(problem.products, done | free);
        let mut choices = vec![(0, within_reach)];
        while let Some((chosen, later)) = choices.pop() {
            for at in members(later) {
                if !self.spend() {
                    return Vec::new();
                }
                let products: Set = chosen | 1 << at;
                if products.count_ones() < problem.multipliers {
                    choices.push((products, later & Set::MAX << at << 1));
                }
                self.add_moves(done, free, products, budget, &mut moves);
            }
        }
        let urgency = |step: &Move| members(step.products).map(|at| self.tails[at].0).sum::<u32>();
        moves.sort_by_cached_key(|(bound, step)| (*bound, std::cmp::Reverse(urgency(step))));
        moves
    }

    /// A sum that these products do not need can wait at no loss, so only theirs come first.
    fn add_moves(
        &mut self,
        done: Set,
        free: Set,
        products: Set,
        budget: u32,
        moves: &mut Vec<(u32, Move)>,
    ) {
        let problem = self.problem;
        let first = members(products).fold(0, |set, at| set | self.ancestors[at]) & !done;
        let (count, others) = (products.count_ones(), free & !first);
        // Another product costs its transfer now or later, unless a later batch's sums hide that.
        let sums_left = (problem.all() & !problem.products & !done & !first).count_ones();
        let can_hide = problem.cost(0, sums_left) > problem.cost(1, 0);
        let idle = problem.ready(problem.products, done | first) & !products;
        if idle != 0 && count < problem.multipliers && !can_hide {
            return;
        }
        let hidden = problem.cost(count, 0) / problem.add;
        let mut besides = vec![others];
        if others.count_ones() > hidden {
            besides.clear();
            self.closed_subsets(done | first, others, 0, hidden..=hidden + 1, &mut besides);
        }
        for beside in besides {
            let cost =
                problem.cost(0, first.count_ones()) + problem.cost(count, beside.count_ones());
            let step = Move { first, products, beside, cost };
            let bound = cost + self.lower_bound(done | step.does());
            if bound <= budget {
                moves.push((bound, step));
            }
        }
    }

    fn closed_subsets(
        &mut self,
        done: Set,
        among: Set,
        chosen: Set,
        sizes: std::ops::RangeInclusive<u32>,
        found: &mut Vec<Set>,
    ) {
        if sizes.contains(&chosen.count_ones()) {
            found.push(chosen);
        }
        let can_grow = chosen.count_ones() < *sizes.end();
        if can_grow && (chosen | among).count_ones() >= *sizes.start() && self.spend() {
            for at in members(self.problem.ready(among, done | chosen)) {
                let later = among & Set::MAX << at << 1;
                self.closed_subsets(done, later, chosen | 1 << at, sizes.clone(), found);
            }
        }
    }

    fn quickest_known(&self) -> Vec<Batch> {
        let (mut done, mut batches) = (0, Vec::new());
        while let Some((_, step)) = self.completions.get(&done) {
            batches.push(Batch { products: 0, sums: members(step.first).collect() });
            batches.push(Batch { products: step.products, sums: members(step.beside).collect() });
            done |= step.does();
        }
        batches
    }
}

/// A search for the fewest memory locations, among schedules of so many cycles.
struct LocationSearch<'a, 'b> {
    cycles: &'b mut CycleSearch<'a>,
    limit: u32,
    /// The largest budget with which each set could not be finished.
    failed: FxHashMap<Set, u32>,
}

impl LocationSearch<'_, '_> {
    /// The batches, last first.
    fn finish(&mut self, done: Set, budget: u32) -> Option<Vec<Batch>> {
        let problem = self.cycles.problem;
        if problem.live(done, 0) > self.limit || self.failed.get(&done) >= Some(&budget) {
            return None;
        }
        if done == problem.all() {
            return Some(Vec::new());
        }
        if !self.cycles.spend() || !self.cycles.can_finish(done, budget) {
            return None;
        }
        let ready = problem.ready(problem.products, done);
        let mut choices = vec![(0, ready)];
        while let Some((chosen, later)) = choices.pop() {
            for at in members(later) {
                let products: Set = chosen | 1 << at;
                if products.count_ones() < problem.multipliers {
                    choices.push((products, later & Set::MAX << at << 1));
                }
                let at_best = done | products | problem.free_sums(done);
                let left = budget.checked_sub(problem.cost(products.count_ones(), 0));
                if self.cycles.spend()
                    && left.is_some_and(|left| self.cycles.can_finish(at_best, left))
                {
                    let mut batch = Batch { products, sums: Vec::new() };
                    let found = self.fill(&mut batch, done, budget, &mut FxHashSet::default());
                    if found.is_some() {
                        return found;
                    }
                } else if self.cycles.work == 0 {
                    return None;
                }
            }
        }
        for at in members(problem.ready(problem.all() & !problem.products, done)) {
            if let Some(mut found) = self.finish(done | 1 << at, budget.checked_sub(problem.add)?) {
                found.push(Batch { products: 0, sums: vec![at] });
                return Some(found);
            }
        }
        self.failed.insert(done, budget);
        None
    }

    /// Adds sums to `batch` in every order, and tries ending it after each.
    fn fill(
        &mut self,
        batch: &mut Batch,
        done: Set,
        budget: u32,
        seen: &mut FxHashSet<Set>,
    ) -> Option<Vec<Batch>> {
        let problem = self.cycles.problem;
        let cost = problem.cost(batch.products.count_ones(), batch.sums.len() as u32);
        let left = budget.checked_sub(cost)?;
        for at in members(problem.ready(problem.all() & !problem.products, done)) {
            let more = done | 1 << at;
            let fits = || problem.live(more, batch.products) <= self.limit;
            if seen.insert(more) && fits() && self.cycles.spend() {
                batch.sums.push(at);
                let found = self.fill(batch, more, budget, seen);
                batch.sums.pop();
                if found.is_some() {
                    return found;
                }
            }
        }
        let mut found = self.finish(done | batch.products, left)?;
        found.push(batch.clone());
        Some(found)
    }
}
