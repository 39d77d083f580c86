//! Where to use a set of instructions in one block, so that its schedule is shortest.

use std::cmp::Reverse;

use super::catalogue::Catalogue;
use super::cover::Cover;
use super::critical_paths::CriticalPaths;
use super::dataflow::Dataflow;
use super::schedule_model::{BlockLength, Producer, ScheduleModel};

/// Sites are thinned out once their units are busy for this share of the schedule.
const CROWDED: f64 = 0.6;
/// The share of them that each thinning keeps.
const KEPT: f64 = 0.8;

/// The sites that one block uses, and the length of its schedule with them.
#[derive(Clone)]
pub struct Placement {
    pub sites: Vec<u32>,
    pub cycles: f64,
    /// By the nodes' prices. Among equal schedules, fewer operations need fewer registers.
    saving: i64,
}

impl Placement {
    fn beats(&self, other: &Placement) -> bool {
        (self.cycles, -self.saving) < (other.cycles, -other.saving)
    }
}

/// A search for each block's best placement.
pub struct Placer<'a> {
    catalogue: &'a Catalogue,
    model: &'a ScheduleModel,
    pub paths: CriticalPaths<'a>,
    /// All in software, between calls.
    cover: Cover<'a>,
    /// Each block's cycles in software.
    pub lengths: Vec<f64>,
    /// Nodes scheduled so far.
    pub work: u64,
}

impl<'a> Placer<'a> {
    pub fn new(dataflow: &'a Dataflow, catalogue: &'a Catalogue, model: &'a ScheduleModel) -> Self {
        let in_software = |block| model.length(block, |_| Producer::Software).expect("no sites");
        let lengths: Vec<f64> =
            (0..model.block_ends.len()).map(|block| in_software(block).cycles).collect();
        let paths = CriticalPaths::new(dataflow, catalogue, model, &lengths);
        let cover = Cover::in_software(dataflow, catalogue);
        Placer { catalogue, model, paths, cover, lengths, work: 0 }
    }

    /// Covers the block to remove most operations, and to shorten its chains most.
    pub fn place(&mut self, block: usize, offers: &[u32]) -> Placement {
        let (catalogue, start) = (self.catalogue, self.cover.checkpoint());
        let mut best = Placement { sites: Vec::new(), cycles: self.lengths[block], saving: 0 };
        let mut tried: Vec<Vec<u32>> = vec![Vec::new()];
        for (for_paths, forced) in [(false, false), (false, true), (true, true)] {
            let worth = |site: u32| match for_paths {
                true => self.paths.gain(catalogue.site(site)) as i64,
                false => catalogue.site(site).benefit as i64,
            };
            let mut ranked: Vec<(i64, u32)> =
                offers.iter().map(|&site| (worth(site), site)).collect();
            ranked.sort_by_key(|&(worth, site)| {
                Reverse((worth, catalogue.site(site).boundary.outputs[0]))
            });
            for &(worth, site) in &ranked {
                if forced && worth > 0 {
                    self.cover.impose(site);
                } else if !for_paths {
                    self.cover.offer(site, Some(64));
                }
            }
            self.work += offers.len() as u64;
            let sites = self.sites_in(block);
            if !tried.contains(&sites) {
                ranked.retain(|(_, site)| sites.binary_search(site).is_ok());
                tried.push(sites);
                let thinned = self.thin_out(block, ranked);
                best = thinned.filter(|thinned| thinned.beats(&best)).unwrap_or(best);
            }
            self.cover.roll_back(start);
        }
        best
    }

    /// Adds or drops one site at a time while that helps, or until `work` is spent.
    pub fn refine(
        &mut self,
        block: usize,
        offers: &[u32],
        from: Placement,
        work: u64,
    ) -> Placement {
        let (start, deadline, mut best) = (self.cover.checkpoint(), self.work + work, from);
        best.sites.iter().for_each(|&site| self.cover.force(site));
        let mut failures = 0;
        for &site in offers.iter().cycle() {
            if failures == offers.len() || self.work >= deadline {
                break;
            }
            failures += 1;
            let before = self.cover.checkpoint();
            if best.sites.binary_search(&site).is_ok() {
                self.cover.remove(site);
            } else if self.cover.needs(site) {
                self.cover.force(site);
            } else {
                continue;
            }
            match self.measure(block) {
                Some((placement, _)) if placement.beats(&best) => (best, failures) = (placement, 0),
                _ => self.cover.roll_back(before),
            }
        }
        self.cover.roll_back(start);
        best
    }

    /// Several ALUs may outrun one unit for new instructions, so the least worthy sites go back to
    /// software while that helps. `placed` has the cover's sites, the worthiest first.
    fn thin_out(&mut self, block: usize, placed: Vec<(i64, u32)>) -> Option<Placement> {
        let (mut best, mut length) = self.measure(block)?;
        // Bit reversal spreads the choice among equals evenly over the block.
        let mut ranked: Vec<_> = (0_u32..).zip(placed).collect();
        ranked.sort_by_key(|&(place, (worth, _))| (Reverse(worth), place.reverse_bits()));
        while length.custom > CROWDED * length.cycles && !ranked.is_empty() {
            for (_, (_, site)) in ranked.split_off((KEPT * ranked.len() as f64) as usize) {
                if self.cover.uses(site) {
                    self.cover.remove(site);
                }
            }
            match self.measure(block) {
                Some(thinner) if thinner.0.cycles <= best.cycles => {
                    length = thinner.1;
                    best = if thinner.0.beats(&best) { thinner.0 } else { best };
                }
                _ => break,
            }
        }
        Some(best)
    }

    fn sites_in(&self, block: usize) -> Vec<u32> {
        let providers = self.model.nodes(block).filter_map(|node| self.cover.provider(node));
        let mut sites: Vec<u32> = providers.collect();
        sites.sort_unstable();
        sites.dedup();
        sites
    }

    fn measure(&mut self, block: usize) -> Option<(Placement, BlockLength)> {
        crate::stopping::check();
        self.work += self.model.nodes(block).len() as u64;
        let (sites, saving) = (self.sites_in(block), self.cover.saving);
        // The rewritten code keeps all of the graph's memory order, which schedules relax.
        let can_loop =
            sites.iter().any(|&site| self.catalogue.site(site).boundary.outputs.len() > 1);
        if can_loop && !self.cover.is_acyclic_within(self.model.nodes(block)) {
            return None;
        }
        let length = self.model.length(block, |node| match self.cover.provider(node) {
            Some(site) => {
                let site = self.catalogue.site(site);
                let (inputs, outputs) = (&site.boundary.inputs, &site.boundary.outputs);
                Producer::Site {
                    inputs,
                    outputs,
                    latency: self.catalogue.class(site.class).point.latency,
                }
            }
            None if self.cover.is_live(node) => Producer::Software,
            None => Producer::Unneeded,
        })?;
        Some((Placement { sites, cycles: length.cycles, saving }, length))
    }

    /// Joins the blocks' sites, without those whose results later blocks now compute for themselves.
    pub fn join(&mut self, sites: impl Iterator<Item = u32>) -> Vec<u32> {
        let start = self.cover.checkpoint();
        sites.for_each(|site| self.cover.force(site));
        let joined = self.cover.sites();
        self.cover.roll_back(start);
        joined
    }
}
