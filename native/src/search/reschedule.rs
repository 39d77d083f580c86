//! A good set of instructions for a multi-issue core, judged by the schedules that it shortens.
//!
//! Prices cannot say what a set saves there, so they only propose classes. Each set that is tried
//! is then placed and scheduled in every block that it touches.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::catalogue::{Catalogue, Site};
use super::choose::{Choice, Limits};
use super::dataflow::Dataflow;
use super::placement::{Placement, Placer};
use super::schedule_model::ScheduleModel;

/// How many classes each way of ranking them proposes.
const CANDIDATES_PER_RANKING: usize = 24;

/// Improves on `start`, within about `work` scheduled nodes.
pub fn choose(
    dataflow: &Dataflow,
    catalogue: &Catalogue,
    model: &ScheduleModel,
    limits: &Limits,
    start: &Choice,
    work: u64,
) -> Choice {
    let placer = Placer::new(dataflow, catalogue, model);
    let placements = FxHashMap::default();
    let mut chooser =
        ScheduledChooser { dataflow, catalogue, model, limits, placer, placements, charge: 0 };
    let first = chooser.evaluate(&start.classes);
    chooser.charge = limits.charge(first.saving);
    let first = chooser.prune(Choice { charge: chooser.charge, ..first });

    let pool = chooser.candidates(start);
    let first = chooser.extend(first, &pool, work / 4);
    let from_empty = chooser.evaluate(&[]);
    let from_empty = chooser.extend(from_empty, &pool, work / 2);
    let from_empty = chooser.prune(from_empty);
    let best = if from_empty.merit() > first.merit() { from_empty } else { first };
    let best = chooser.swap(best, &pool, work * 3 / 4);
    Choice { runners_up: pool, ..chooser.refine(best, work / 4) }
}

struct ScheduledChooser<'a> {
    dataflow: &'a Dataflow,
    catalogue: &'a Catalogue,
    model: &'a ScheduleModel,
    limits: &'a Limits,
    placer: Placer<'a>,
    /// By block, and by the classes that have sites there.
    placements: FxHashMap<(usize, Vec<u32>), Placement>,
    charge: i64,
}

/// What a set of classes could do in one block.
#[derive(Default)]
struct Offers {
    classes: Vec<u32>,
    sites: Vec<u32>,
}

impl ScheduledChooser<'_> {
    /// The likeliest by prices, by the chains that they shorten, and by what they save if the units
    /// for new instructions are the bottleneck; in turns, since the work may run out.
    fn candidates(&self, start: &Choice) -> Vec<u32> {
        let (catalogue, issue) = (self.catalogue, self.model.issue);
        let best_by = |worth: &dyn Fn(&Site) -> f64| {
            let total = |class: u32| -> f64 {
                let sites = catalogue.class(class).sites.iter();
                sites.map(|&site| worth(catalogue.site(site)).max(0.0)).sum()
            };
            let affordable = (0..catalogue.classes.len() as u32)
                .filter(|&class| self.limits.admits(&Choice::default(), catalogue, class));
            let mut ranked: Vec<u32> = affordable.collect();
            ranked.sort_by_cached_key(|&class| {
                (Reverse(total(class) as i64), catalogue.area_of([class]))
            });
            ranked
        };
        let displaced = f64::from(issue.width) / f64::from(issue.custom) - 1.0;
        let rankings = [
            [&start.classes[..], &start.runners_up].concat(),
            best_by(&|site| self.placer.paths.gain(site)),
            best_by(&|site| site.benefit - displaced * site.cost as f64),
            best_by(&|site| site.benefit),
        ];
        let mut pool = Vec::new();
        for place in 0..CANDIDATES_PER_RANKING + start.classes.len() {
            for &class in rankings.iter().filter_map(|ranking| ranking.get(place)) {
                if !pool.contains(&class) {
                    pool.push(class);
                }
            }
        }
        pool
    }

    /// Adds the best class while one pays. Gains mostly shrink as the set grows, so a stale one says
    /// when to stop looking.
    fn extend(&mut self, mut choice: Choice, pool: &[u32], deadline: u64) -> Choice {
        let mut queue: Vec<(i64, u32)> = pool.iter().map(|&class| (i64::MAX, class)).collect();
        loop {
            queue.retain(|&(_, class)| self.limits.admits(&choice, self.catalogue, class));
            let mut best = choice.clone();
            for (place, (gain, class)) in queue.iter_mut().enumerate() {
                if self.placer.work > deadline && place > 0 {
                    break;
                }
                if *gain < (best.net_saving() - choice.net_saving()).max(0) {
                    break;
                }
                let larger = self.evaluate(&[&choice.classes[..], &[*class]].concat());
                *gain = larger.net_saving() - choice.net_saving();
                best = if larger.merit() > best.merit() { larger } else { best };
            }
            if best.merit() == choice.merit() {
                return choice;
            }
            choice = best;
            queue.sort_by_key(|&(gain, _)| Reverse(gain));
        }
    }

    /// Drops each class that does not pay its charge, the last chosen first.
    fn prune(&mut self, mut choice: Choice) -> Choice {
        for class in choice.classes.clone().into_iter().rev() {
            let smaller = self.evaluate(&without(&choice.classes, class));
            choice = if smaller.merit() > choice.merit() { smaller } else { choice };
        }
        if choice.net_saving() > 0 { choice } else { self.evaluate(&[]) }
    }

    /// Tries each candidate beside the chosen classes and in the place of each, while that helps.
    fn swap(&mut self, mut choice: Choice, pool: &[u32], deadline: u64) -> Choice {
        let mut failures = 0;
        for &class in pool.iter().cycle() {
            if failures == pool.len() || self.placer.work > deadline {
                break;
            }
            failures += 1;
            if choice.classes.contains(&class) {
                continue;
            }
            let smaller = choice.classes.iter().map(|&old| without(&choice.classes, old));
            for classes in smaller.chain([choice.classes.clone()]).rev().collect::<Vec<_>>() {
                let rest = Choice { classes, ..Choice::default() };
                if self.placer.work > deadline || !self.limits.admits(&rest, self.catalogue, class)
                {
                    continue;
                }
                let swapped = self.evaluate(&[&rest.classes[..], &[class]].concat());
                if swapped.merit() > choice.merit() {
                    (choice, failures) = (self.prune(swapped), 0);
                    break;
                }
            }
        }
        choice
    }

    /// Refines the sites of the chosen classes, giving each block work for the time spent in it.
    fn refine(&mut self, choice: Choice, work: u64) -> Choice {
        let offers = self.offers(&choice.classes);
        let costs = &self.model.cycle_costs;
        let times: Vec<f64> =
            offers.keys().map(|&block| self.placer.lengths[block] * costs[block] as f64).collect();
        let total: f64 = times.iter().sum();
        let refined = offers.into_iter().zip(times).map(|((block, offers), time)| {
            let (placement, work) = (self.placement(block, &offers), work as f64 * time / total);
            (block, self.placer.refine(block, &offers.sites, placement, work as u64))
        });
        let refined: Vec<_> = refined.collect();
        let choice = self.choice(&choice.classes, refined);
        Choice { sites: self.placer.join(choice.sites.iter().copied()), ..choice }
    }

    fn evaluate(&mut self, classes: &[u32]) -> Choice {
        let offers = self.offers(classes).into_iter();
        let placements =
            offers.map(|(block, offers)| (block, self.placement(block, &offers))).collect();
        self.choice(classes, placements)
    }

    fn offers(&mut self, classes: &[u32]) -> BTreeMap<usize, Offers> {
        let mut blocks: BTreeMap<usize, Offers> = BTreeMap::new();
        let mut classes = classes.to_vec();
        classes.sort_unstable();
        for class in classes {
            let sites = &self.catalogue.class(class).sites;
            self.placer.work += 1 + sites.len() as u64 / 8;
            for &site in sites {
                let output = self.catalogue.site(site).boundary.outputs[0];
                let offers = blocks.entry(self.dataflow.node(output).block).or_default();
                offers.sites.push(site);
                if offers.classes.last() != Some(&class) {
                    offers.classes.push(class);
                }
            }
        }
        blocks
    }

    fn placement(&mut self, block: usize, offers: &Offers) -> Placement {
        let known = self.placements.entry((block, offers.classes.clone()));
        known.or_insert_with(|| self.placer.place(block, &offers.sites)).clone()
    }

    fn choice(&self, classes: &[u32], placements: Vec<(usize, Placement)>) -> Choice {
        let (mut sites, mut saving) = (Vec::new(), 0);
        for (block, placement) in placements {
            let shorter = self.placer.lengths[block] - placement.cycles;
            saving += (shorter * self.model.cycle_costs[block] as f64).round() as i64;
            sites.extend(placement.sites);
        }
        let mut classes = classes.to_vec();
        classes.retain(|&class| sites.iter().any(|&site| self.catalogue.site(site).class == class));
        let (area, charge) = (self.catalogue.area_of(classes.iter().copied()), self.charge);
        Choice { classes, sites, saving, charge, area, runners_up: Vec::new() }
    }
}

fn without(classes: &[u32], dropped: u32) -> Vec<u32> {
    classes.iter().copied().filter(|&class| class != dropped).collect()
}
