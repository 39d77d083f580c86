//! From a profiled dataflow graph to a shortlist of instructions for the integer program.
//!
//! `cones` and `groups` enumerate candidates with one result and with several. The `catalogue`
//! gathers isomorphic ones into classes. `choose` finds a good set of classes, `bound` proves how
//! far from the best it can be, and what the bound cannot rule out is the shortlist. For a
//! multi-issue core, `reschedule` takes the place of the bound and the integer program.
//!
//! Every limit counts work, never time, so results are reproducible.

mod bound;
mod canonical;
mod catalogue;
mod choose;
mod cones;
mod cover;
mod critical_paths;
mod dataflow;
mod groups;
mod growth;
mod matching;
mod placement;
mod pricing;
mod reschedule;
mod schedule_model;
mod twins;

pub use catalogue::{Catalogue, Class, Site};
pub use choose::{Choice, Limits};
pub use dataflow::{Dataflow, Node, Source};
pub use matching::Match;
pub use pricing::{Built, Needs, Overheads, Point, Pricing};
pub use schedule_model::{Producer, ScheduleModel, Stage};

use arrayvec::ArrayVec;

use crate::convex::Ports;
use cones::Cuts;

pub const MAX_PORTS: Ports = Ports { inputs: 12, outputs: 6 };

/// The nodes that compute `outputs` from `inputs`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Boundary {
    pub inputs: ArrayVec<u32, { MAX_PORTS.inputs }>,
    pub outputs: ArrayVec<u32, { MAX_PORTS.outputs }>,
}

/// The work of classifying one node of a candidate, in units of visiting one.
const CLASSIFY_WORK: u64 = 16;

/// A dataflow graph, with its candidates.
pub struct Search {
    pub dataflow: Dataflow,
    pub catalogue: Catalogue,
    /// The blocks in which some candidates were not enumerated.
    pub cut_short: Vec<usize>,
    work: u64,
}

/// The sites for the integer program, with a solution to start from and a bound.
#[cfg_attr(feature = "python", pyo3::pyclass(frozen, get_all))]
pub struct Shortlist {
    /// The sites of the best selection that the heuristics found.
    pub incumbent: Vec<u32>,
    /// What each instruction is charged, so that none is added for next to nothing.
    pub charge: i64,
    /// No selection of enumerated candidates saves more than this, net of charges.
    pub bound: i64,
    /// The same for any selection, of enumerated candidates or not.
    pub loose_bound: i64,
    pub sites: Vec<u32>,
    /// Whether `sites` holds every site of every selection as good as the incumbent.
    pub exhaustive: bool,
}

impl Search {
    /// No candidate holds any of the nodes of `dataflow.sealed`.
    pub fn run(mut dataflow: Dataflow, pricing: Pricing, ports: Ports, work: u64) -> Self {
        let (catalogue, cut_short) =
            dataflow.with_seals(|dataflow| Self::enumerate(dataflow, pricing, ports, work));
        Search { dataflow, catalogue, cut_short, work }
    }

    fn enumerate(
        dataflow: &Dataflow,
        pricing: Pricing,
        ports: Ports,
        work: u64,
    ) -> (Catalogue, Vec<usize>) {
        let mut catalogue = Catalogue::new(pricing);
        let mut cuts = Cuts::new(dataflow, ports.inputs);
        let mut cut_short = Vec::new();
        for (block, work) in dataflow.share_out(work).into_iter().enumerate() {
            let mut found = cuts.enumerate_block(block, work);
            let mut complete = cuts.is_complete(block);
            if ports.outputs > 1 {
                let groups = groups::enumerate(dataflow, &cuts, block, ports, work);
                complete &= groups.complete;
                found.extend(groups.found);
                found.extend(twins::enumerate(dataflow, &cuts, block, ports, work / 2));
            }
            catalogue.add(dataflow, found);
            if !complete {
                cut_short.push(block);
            }
        }
        catalogue.add_immediate_forms(dataflow);
        catalogue.add_shared_forms(dataflow);
        (catalogue, cut_short)
    }

    /// Takes its classes as given, in order, and finds their sites.
    pub fn matching(dataflow: Dataflow, pricing: Pricing, classes: Vec<Class>, work: u64) -> Self {
        let mut catalogue = Catalogue::new(pricing);
        classes.into_iter().for_each(|class| catalogue.add_given(&dataflow, class));
        Search { dataflow, catalogue, cut_short: Vec::new(), work }
    }

    /// The classes that save most among those that fit `ports` but not `beyond`, after growing more.
    pub fn widest(&mut self, ports: Ports, beyond: Ports, count: usize) -> Vec<u32> {
        let Search { dataflow, catalogue, work, .. } = self;
        dataflow.with_seals(|dataflow| growth::grow(dataflow, catalogue, ports, *work));
        let wanted = (0..).zip(&self.catalogue.classes).filter_map(|(number, class)| {
            let (inputs, outputs) = (class.instruction.inputs, class.instruction.outputs.len());
            let fits = |limit: Ports| inputs <= limit.inputs && outputs <= limit.outputs;
            (fits(ports) && !fits(beyond)).then_some(number)
        });
        growth::best(&self.dataflow, &self.catalogue, wanted, count)
    }

    /// Chooses by schedules, starting from an `earlier` choice or else from the best by prices.
    pub fn by_schedule(
        &self,
        model: &ScheduleModel,
        limits: &Limits,
        earlier: Option<&Choice>,
        work: u64,
    ) -> Choice {
        let Search { dataflow, catalogue, .. } = self;
        let by_prices = || choose::choose(dataflow, catalogue, limits, self.work);
        let start = earlier.cloned().unwrap_or_else(by_prices);
        reschedule::choose(dataflow, catalogue, model, limits, &start, work)
    }

    /// Narrows the choice to at most `max_sites` sites, besides the incumbent's classes.
    pub fn shortlist(&self, limits: &Limits, max_sites: usize) -> Shortlist {
        let choice = choose::choose(&self.dataflow, &self.catalogue, limits, self.work);
        let dual = bound::Dual::solve(&self.dataflow, &self.catalogue, limits, &choice, self.work);

        let mut listed = vec![false; self.catalogue.classes.len()];
        let mut sites = Vec::new();
        let mut exhaustive = true;
        let ranked = choice.classes.iter().chain(&choice.runners_up).copied().chain(dual.ranking());
        for (place, class) in ranked.enumerate() {
            if std::mem::replace(&mut listed[class as usize], true) {
                continue;
            }
            let viable = dual.viable_sites(class);
            if place < choice.classes.len() || sites.len() + viable.len() <= max_sites {
                sites.extend(viable);
            } else {
                exhaustive &= viable.is_empty();
            }
        }
        Shortlist {
            bound: dual.bound(),
            loose_bound: dual.bound_granting(&self.cut_short),
            charge: choice.charge,
            incumbent: choice.sites.clone(),
            sites,
            exhaustive,
        }
    }
}
