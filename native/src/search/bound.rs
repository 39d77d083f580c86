//! An upper bound on what any selection can save, by Lagrangian relaxation.
//!
//! Give each node a price between zero and its cost, and credit each site with its shares of those
//! prices, less its own cost. A node leaves the program only when the chosen sites' shares of it
//! add up to one, so for *any* prices
//!
//! ```text
//! saving <= sum over nodes of (cost - price) + sum over the best classes of their sites' credit
//! ```
//!
//! even if sites could overlap at will. Subgradient steps look for the prices that make this
//! smallest. The area budget gets a price in the same way.

use super::catalogue::{Catalogue, Site};
use super::choose::{Choice, Limits};
use super::dataflow::Dataflow;

/// Covers the rounding of shares, which are single precision.
const TOLERANCE: f64 = 1e-6;

#[derive(Clone)]
struct Prices {
    nodes: Vec<f64>,
    /// Of the whole area budget.
    area: f64,
}

#[derive(Default)]
struct Relaxation {
    bound: f64,
    /// Each class's credit, net of its charge and its area.
    credits: Vec<f64>,
    /// The classes that the bound counts, best first.
    counted: Vec<u32>,
}

/// The Lagrangian dual of the selection problem.
pub struct Dual<'a> {
    dataflow: &'a Dataflow,
    catalogue: &'a Catalogue,
    limits: &'a Limits,
    incumbent: &'a Choice,
    prices: Prices,
    relaxation: Relaxation,
}

impl<'a> Dual<'a> {
    pub fn solve(
        dataflow: &'a Dataflow,
        catalogue: &'a Catalogue,
        limits: &'a Limits,
        incumbent: &'a Choice,
        work: u64,
    ) -> Self {
        let nodes = dataflow.nodes.iter().map(|node| node.cost as f64 / 2.0).collect();
        let mut prices = Prices { nodes, area: 0.0 };
        let relaxation = Relaxation { bound: f64::INFINITY, ..Relaxation::default() };
        let mut dual =
            Dual { dataflow, catalogue, limits, incumbent, prices: prices.clone(), relaxation };

        let shares: usize = catalogue.sites.iter().map(|site| catalogue.shares(site).len()).sum();
        let rounds = (2 * work / (shares + dataflow.nodes.len() + 1) as u64).clamp(5, 400);
        let (mut pace, mut stalled) = (1.0, 0);
        for _ in 0..rounds {
            crate::stopping::check();
            let relaxation = dual.relax(&prices);
            let next = dual.step(&prices, &relaxation, pace);
            stalled += 1;
            if relaxation.bound < dual.relaxation.bound {
                (dual.prices, dual.relaxation, stalled) = (prices, relaxation, 0);
            } else if stalled >= 10 {
                (pace, stalled) = (pace / 2.0, 0);
            }
            let Some(next) = next else { break };
            prices = next;
        }
        dual
    }

    pub fn bound(&self) -> i64 {
        (self.relaxation.bound * (1.0 + TOLERANCE)) as i64
    }

    /// The bound if unknown candidates could remove, for free, all that `blocks` compute.
    pub fn bound_granting(&self, blocks: &[usize]) -> i64 {
        let mut prices = self.prices.clone();
        let mut granted = vec![false; prices.nodes.len()];
        for (index, node) in self.dataflow.nodes.iter().enumerate().rev() {
            let feeds_granted =
                self.dataflow.users[index].iter().any(|&user| granted[user as usize]);
            if node.op.is_some() && (feeds_granted || blocks.contains(&node.block)) {
                (granted[index], prices.nodes[index]) = (true, 0.0);
            }
        }
        ((self.relax(&prices).bound * (1.0 + TOLERANCE)) as i64).max(self.bound())
    }

    /// All classes, the most creditable first.
    pub fn ranking(&self) -> Vec<u32> {
        let credits = &self.relaxation.credits;
        let mut classes: Vec<u32> = (0..credits.len() as u32).collect();
        classes.sort_by(|&a, &b| credits[b as usize].total_cmp(&credits[a as usize]));
        classes
    }

    /// The sites of `class` whose use would not push the bound below the incumbent.
    pub fn viable_sites(&self, class: u32) -> Vec<u32> {
        let Relaxation { bound, credits, counted } = &self.relaxation;
        let displaced = match counted.last() {
            Some(&last) if counted.len() == self.limits.max_classes => credits[last as usize],
            _ => 0.0,
        };
        let loss = (displaced - credits[class as usize]).max(0.0);
        let slack =
            bound * (1.0 + TOLERANCE) + TOLERANCE - loss - self.incumbent.net_saving() as f64;
        let viable = |&site: &u32| {
            self.credit(self.catalogue.site(site), &self.prices).min(0.0) + slack >= 0.0
        };
        self.catalogue.class(class).sites.iter().copied().filter(viable).collect()
    }

    fn credit(&self, site: &Site, prices: &Prices) -> f64 {
        let shares = self.catalogue.shares(site).iter();
        let paid =
            shares.map(|share| f64::from(share.fraction) * prices.nodes[share.node as usize]);
        paid.sum::<f64>() - site.cost as f64
    }

    fn share_of_budget(&self, class: u32) -> f64 {
        let area = self.catalogue.class(class).point.area as f64;
        self.limits.max_area.map_or(0.0, |budget| area / (budget as f64).max(0.5))
    }

    fn relax(&self, prices: &Prices) -> Relaxation {
        let fits =
            |class| self.limits.max_area.is_none_or(|most| self.catalogue.area_of([class]) <= most);
        let fixed = |class| match fits(class) {
            true => -self.incumbent.charge as f64 - prices.area * self.share_of_budget(class),
            false => f64::NEG_INFINITY,
        };
        let mut credits: Vec<f64> = (0..self.catalogue.classes.len() as u32).map(fixed).collect();
        for site in &self.catalogue.sites {
            credits[site.class as usize] += self.credit(site, prices).max(0.0);
        }
        let best_first = |&a: &u32, &b: &u32| {
            credits[b as usize].total_cmp(&credits[a as usize]).then(a.cmp(&b))
        };
        let mut counted: Vec<u32> =
            (0..credits.len() as u32).filter(|&c| credits[c as usize] > 0.0).collect();
        if counted.len() > self.limits.max_classes {
            counted.select_nth_unstable_by(self.limits.max_classes, best_first);
            counted.truncate(self.limits.max_classes);
        }
        counted.sort_by(best_first);
        let unpriced =
            self.dataflow.nodes.iter().zip(&prices.nodes).map(|(n, price)| n.cost as f64 - price);
        let credited = counted.iter().map(|&class| credits[class as usize]);
        Relaxation { bound: unpriced.chain(credited).sum::<f64>() + prices.area, credits, counted }
    }

    /// Polyak's step, with each price moving in proportion to its range. `None` at the minimum.
    fn step(&self, prices: &Prices, relaxation: &Relaxation, pace: f64) -> Option<Prices> {
        let mut slopes = vec![-1.0; prices.nodes.len()];
        let mut area_slope = if self.limits.max_area.is_some() { 1.0 } else { 0.0 };
        for &class in &relaxation.counted {
            area_slope -= self.share_of_budget(class);
            let sites =
                self.catalogue.class(class).sites.iter().map(|&site| self.catalogue.site(site));
            for site in sites.filter(|site| self.credit(site, prices) > 0.0) {
                for share in self.catalogue.shares(site) {
                    slopes[share.node as usize] += f64::from(share.fraction);
                }
            }
        }
        let movable = |price: f64, ceiling: f64, slope: f64| {
            if slope > 0.0 && price > 0.0 || slope < 0.0 && price < ceiling { slope } else { 0.0 }
        };
        let ceilings = || self.dataflow.nodes.iter().map(|node| node.cost as f64);
        for ((slope, &price), ceiling) in slopes.iter_mut().zip(&prices.nodes).zip(ceilings()) {
            *slope = movable(price, ceiling, *slope);
        }
        let area_slope = movable(prices.area, f64::INFINITY, area_slope);
        let area_range = relaxation.bound / 4.0;
        let norm =
            slopes.iter().zip(ceilings()).map(|(slope, range)| slope * slope * range).sum::<f64>()
                + area_slope * area_slope * area_range;
        let excess = relaxation.bound - self.incumbent.net_saving() as f64;
        if norm == 0.0 || excess < 0.5 {
            return None;
        }
        let length = pace * excess / norm;
        let moved = prices.nodes.iter().zip(slopes).zip(ceilings());
        Some(Prices {
            nodes: moved
                .map(|((price, slope), top)| (price - length * top * slope).clamp(0.0, top))
                .collect(),
            area: (prices.area - length * area_range * area_slope).max(0.0),
        })
    }
}
