//! One way to compute the program: each needed value comes from software or from one site.
//!
//! Reference counts keep the cost exact as sites come and go. A node that an instruction
//! recomputes is paid for until its last other user is gone.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::catalogue::Catalogue;
use super::dataflow::Dataflow;

#[derive(Clone, Copy, Default)]
struct CoveredValue {
    /// What cannot join an instruction has one to spare, so it is always kept.
    references: u32,
    /// The site that writes it; otherwise software does, if it is referenced.
    provider: Option<u32>,
}

/// A covering of the graph by sites and software, with a log by which to undo changes.
#[derive(Clone)]
pub struct Cover<'a> {
    dataflow: &'a Dataflow,
    catalogue: &'a Catalogue,
    values: Vec<CoveredValue>,
    /// Relative to computing everything in software.
    pub saving: i64,
    journal: Vec<(u32, CoveredValue)>,
    pending: Vec<u32>,
    /// Nodes touched so far.
    pub work: u64,
}

/// A state of a cover that it can roll back to.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    journal: usize,
    saving: i64,
}

impl<'a> Cover<'a> {
    pub fn in_software(dataflow: &'a Dataflow, catalogue: &'a Catalogue) -> Self {
        let values = dataflow.nodes.iter().zip(&dataflow.users).map(|(node, users)| CoveredValue {
            references: users.len() as u32 + u32::from(node.is_kept()),
            provider: None,
        });
        let values = values.collect();
        Cover { dataflow, catalogue, values, saving: 0, journal: vec![], pending: vec![], work: 0 }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { journal: self.journal.len(), saving: self.saving }
    }

    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        for (node, value) in self.journal.drain(checkpoint.journal..).rev() {
            self.values[node as usize] = value;
        }
        self.saving = checkpoint.saving;
    }

    /// The sites in use, ascending.
    pub fn sites(&self) -> Vec<u32> {
        let mut sites: Vec<u32> = self.values.iter().filter_map(|value| value.provider).collect();
        sites.sort_unstable();
        sites.dedup();
        sites
    }

    /// Uses `site` if that is cheaper. A tie with software is taken too, because the next site may
    /// then free a node that the two share.
    ///
    /// With a `lookback`, it is refused if it closes a cycle that goes back at most that many nodes.
    pub fn offer(&mut self, site: u32, lookback: Option<u32>) {
        self.work += 1;
        let outputs = &self.catalogue.site(site).boundary.outputs;
        if !self.needs(site) || self.uses(site) {
            return;
        }
        let before = self.checkpoint();
        let mut displaces = false;
        for &output in outputs {
            if let Some(rival) = self.value(output).provider {
                self.remove(rival);
                displaces = true;
            }
        }
        self.install(site);
        if self.saving < before.saving + i64::from(displaces)
            || lookback.is_some_and(|nodes| self.feeds_itself(site, nodes))
        {
            self.roll_back(before);
        }
    }

    /// Uses `site` if software still computes its outputs, whatever it costs for now. Sites that
    /// share most of their nodes pay only together.
    pub fn impose(&mut self, site: u32) {
        self.work += 1;
        let in_software =
            |&output: &u32| self.is_live(output) && self.value(output).provider.is_none();
        if self.catalogue.site(site).boundary.outputs.iter().all(in_software) {
            self.install(site);
        }
    }

    /// Uses `site` in the place of its rivals, whatever that costs, if it has a needed result.
    pub fn force(&mut self, site: u32) {
        for &output in &self.catalogue.site(site).boundary.outputs {
            if let Some(rival) = self.provider(output) {
                self.remove(rival);
            }
        }
        if self.needs(site) {
            self.install(site);
        }
    }

    pub fn needs(&self, site: u32) -> bool {
        self.catalogue.site(site).boundary.outputs.iter().any(|&output| self.is_live(output))
    }

    pub fn uses(&self, site: u32) -> bool {
        self.provider(self.catalogue.site(site).boundary.outputs[0]) == Some(site)
    }

    pub fn provider(&self, node: u32) -> Option<u32> {
        self.value(node).provider
    }

    /// Returns to software wherever that costs nothing.
    pub fn drop_idle_sites(&mut self) {
        for site in self.sites() {
            let before = self.checkpoint();
            if self.uses(site) {
                self.remove(site);
            }
            if self.saving < before.saving {
                self.roll_back(before);
            }
        }
    }

    /// Two sites with several results can each need a result of the other.
    pub fn is_acyclic(&mut self) -> bool {
        self.work += self.values.len() as u64;
        let mut sites = self.values.iter().filter_map(|value| value.provider);
        sites.all(|site| self.catalogue.site(site).boundary.outputs.len() == 1)
            || self.is_acyclic_within(0..self.values.len() as u32)
    }

    pub fn is_acyclic_within(&self, nodes: Range<u32>) -> bool {
        let place = |node: u32| (node - nodes.start) as usize;
        let sources =
            |node| self.sources(node).iter().copied().filter(|source| nodes.contains(source));
        let mut waiting: Vec<u32> = vec![0; nodes.len()];
        let live: Vec<u32> = nodes.clone().filter(|&node| self.is_live(node)).collect();
        live.iter().flat_map(|&node| sources(node)).for_each(|source| waiting[place(source)] += 1);
        let mut ready: Vec<u32> =
            live.iter().copied().filter(|&n| waiting[place(n)] == 0).collect();
        let mut ordered = 0;
        while let Some(node) = ready.pop() {
            ordered += 1;
            for source in sources(node) {
                waiting[place(source)] -= 1;
                if waiting[place(source)] == 0 {
                    ready.push(source);
                }
            }
        }
        ordered == live.len()
    }

    fn feeds_itself(&mut self, site: u32, lookback: u32) -> bool {
        let boundary = &self.catalogue.site(site).boundary;
        let earliest =
            boundary.outputs.iter().min().map_or(0, |first| first.saturating_sub(lookback));
        let mut seen = FxHashSet::default();
        let mut pending = boundary.inputs.to_vec();
        while let Some(node) = pending.pop() {
            if boundary.outputs.contains(&node) {
                return true;
            }
            if node >= earliest && seen.insert(node) {
                pending.extend(self.sources(node));
                self.work += 1;
            }
        }
        false
    }

    pub fn is_live(&self, node: u32) -> bool {
        self.value(node).references > 0
    }

    /// What `node` is computed from, as things stand.
    fn sources(&self, node: u32) -> &'a [u32] {
        match self.value(node).provider {
            Some(site) => &self.catalogue.site(site).boundary.inputs,
            None => &self.dataflow.operands[node as usize],
        }
    }

    // `install` and `remove` take the new references before they drop the old ones, so that a
    // value needed by both never loses its own provider in between.

    fn install(&mut self, index: u32) {
        let site = self.catalogue.site(index);
        self.saving -= site.cost;
        self.queue(&site.boundary.inputs);
        self.acquire_queued();
        for &output in &site.boundary.outputs {
            if self.value(output).references > 0 {
                self.saving += self.dataflow.node(output).cost;
                self.queue(&self.dataflow.operands[output as usize]);
            }
            self.change(output).provider = Some(index);
        }
        self.release_queued();
    }

    pub fn remove(&mut self, index: u32) {
        let site = self.catalogue.site(index);
        for &output in &site.boundary.outputs {
            self.change(output).provider = None;
            if self.value(output).references > 0 {
                self.saving -= self.dataflow.node(output).cost;
                self.queue(&self.dataflow.operands[output as usize]);
            }
        }
        self.acquire_queued();
        self.saving += site.cost;
        self.queue(&site.boundary.inputs);
        self.release_queued();
    }

    /// One by one, which for so few is quicker than a call to `memcpy`.
    #[inline(always)]
    fn queue(&mut self, nodes: &[u32]) {
        nodes.iter().for_each(|&node| self.pending.push(node));
    }

    fn acquire_queued(&mut self) {
        while let Some(node) = self.pending.pop() {
            let revived = !self.is_live(node) && self.value(node).provider.is_none();
            self.change(node).references += 1;
            if revived {
                self.saving -= self.dataflow.node(node).cost;
                self.queue(&self.dataflow.operands[node as usize]);
            }
        }
    }

    fn release_queued(&mut self) {
        while let Some(node) = self.pending.pop() {
            self.change(node).references -= 1;
            if self.is_live(node) {
                continue;
            }
            let Some(site) = self.value(node).provider.map(|site| self.catalogue.site(site)) else {
                self.saving += self.dataflow.node(node).cost;
                self.queue(&self.dataflow.operands[node as usize]);
                continue;
            };
            if !site.boundary.outputs.iter().any(|&output| self.is_live(output)) {
                site.boundary
                    .outputs
                    .iter()
                    .for_each(|&output| self.change(output).provider = None);
                self.saving += site.cost;
                self.queue(&site.boundary.inputs);
            }
        }
    }

    fn value(&self, node: u32) -> CoveredValue {
        self.values[node as usize]
    }

    fn change(&mut self, node: u32) -> &mut CoveredValue {
        self.work += 1;
        self.journal.push((node, self.value(node)));
        &mut self.values[node as usize]
    }
}
