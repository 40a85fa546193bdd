//! Which pods an affinity term or a spread constraint selects, found without reading every pod for each.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use super::model::{Model, PodId};
use crate::{Cluster, Labels, Namespaces, Operator, Pod, PodAffinityTerm, Selector};

/// A selector, and the namespaces in which it applies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scope<'a> {
    selector: Option<&'a Selector>,
    namespaces: Within<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Within<'a> {
    Own(&'a str),
    Listed(&'a Namespaces),
}

impl<'a> Scope<'a> {
    pub fn of_term(term: &'a PodAffinityTerm, owner: &'a Pod) -> Self {
        let own = Self::beside(term.selector.as_ref(), owner);
        let is_listed = term.namespaces != Namespaces::default();
        if is_listed { Self { namespaces: Within::Listed(&term.namespaces), ..own } } else { own }
    }

    /// In the owner's namespace.
    pub fn beside(selector: Option<&'a Selector>, owner: &'a Pod) -> Self {
        Self { selector, namespaces: Within::Own(&owner.namespace) }
    }

    pub fn selects(self, cluster: &Cluster, namespace: &str, labels: &Labels) -> bool {
        static NONE: Labels = Labels::new();
        let is_within = match self.namespaces {
            Within::Own(own) => own == namespace,
            Within::Listed(Namespaces { names, selector }) => {
                names.iter().any(|name| name == namespace)
                    || selector
                        .as_ref()
                        .is_some_and(|it| it.matches(cluster.namespaces.get(namespace).unwrap_or(&NONE)))
            }
        };
        is_within && self.selector.is_some_and(|selector| selector.matches(labels))
    }
}

/// The pods that share an anti-affinity term.
pub struct Repellers<'a> {
    pub topology_key: &'a str,
    pub pods: Vec<PodId>,
}

#[derive(Default)]
struct Index<'a> {
    by_namespace: HashMap<&'a str, Vec<PodId>>,
    by_label: HashMap<(&'a str, &'a str), Vec<PodId>>,
}

pub struct Selections<'a> {
    cluster: &'a Cluster,
    pods: Vec<&'a Pod>,
    index: OnceCell<Index<'a>>,
    found: RefCell<HashMap<Scope<'a>, Rc<[PodId]>>>,
    repellers: Vec<Repellers<'a>>,
    /// For each pod that others keep away from, indexes into `repellers`.
    repelled_by: HashMap<PodId, Vec<usize>>,
}

impl<'a> Selections<'a> {
    pub fn new(cluster: &'a Cluster, model: &Model<'a>) -> Self {
        let mut this = Self {
            cluster,
            pods: model.pods.iter().map(|it| it.pod).collect(),
            index: OnceCell::new(),
            found: RefCell::default(),
            repellers: Vec::new(),
            repelled_by: HashMap::new(),
        };
        let mut known = HashMap::new();
        for (id, pod) in model.pods.iter().map(|it| it.pod).enumerate() {
            for term in &pod.constraints.pod_anti_affinity {
                let (scope, next) = (Scope::of_term(term, pod), this.repellers.len());
                let group = *known.entry((scope, &term.topology_key)).or_insert(next);
                if group == next {
                    this.repellers.push(Repellers { topology_key: &term.topology_key, pods: Vec::new() });
                    this.selected(scope).iter().for_each(|&it| this.repelled_by.entry(it).or_default().push(group));
                }
                this.repellers[group].pods.push(id);
            }
        }
        this
    }

    pub fn selected(&self, scope: Scope<'a>) -> Rc<[PodId]> {
        self.found.borrow_mut().entry(scope).or_insert_with(|| self.search(scope)).clone()
    }

    /// Anti-affinity works both ways: these keep the pod out of their domains.
    pub fn repellers_of(&self, pod: PodId) -> impl Iterator<Item = &Repellers<'a>> {
        self.repelled_by.get(&pod).into_iter().flatten().map(|&group| &self.repellers[group])
    }

    fn search(&self, scope: Scope<'a>) -> Rc<[PodId]> {
        let Some(selector) = scope.selector else { return Rc::new([]) };
        let Index { by_namespace, by_label } = self.index.get_or_init(|| self.build_index());
        let labelled = selector.0.iter().filter_map(|requirement| match &requirement.operator {
            Operator::In(values) if values.len() == 1 => Some(by_label.get(&(&*requirement.key, &*values[0]))),
            _ => None,
        });
        let in_namespace = match scope.namespaces {
            Within::Own(namespace) => Some(by_namespace.get(namespace)),
            Within::Listed(_) => None,
        };
        let lists = labelled.chain(in_namespace).map(|list| list.map_or(&[][..], Vec::as_slice));
        let is_selected = |&id: &PodId| scope.selects(self.cluster, &self.pods[id].namespace, &self.pods[id].labels);
        match lists.min_by_key(|list| list.len()) {
            Some(shortest) => shortest.iter().copied().filter(is_selected).collect(),
            None => (0..self.pods.len()).filter(is_selected).collect(),
        }
    }

    fn build_index(&self) -> Index<'a> {
        let mut index = Index::default();
        for (id, pod) in self.pods.iter().enumerate() {
            index.by_namespace.entry(&pod.namespace).or_default().push(id);
            pod.labels.iter().for_each(|(key, value)| index.by_label.entry((key, value)).or_default().push(id));
        }
        index
    }
}
