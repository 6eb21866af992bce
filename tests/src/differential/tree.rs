//! Source text as a tree whose nodes know what may safely stand in their place, and the reducer that follows from it.

/// A piece of source.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// The text around the children: one more piece than there are children.
    pieces: Vec<String>,
    children: Vec<Node>,
    /// Text that keeps the kernel valid in this node's place.
    stand_in: Option<&'static str>,
    /// The children that keep the kernel valid in this node's place.
    heirs: Vec<usize>,
}

impl Node {
    /// Puts each child in the place of a `$` in `template`.
    pub fn new(template: impl AsRef<str>, children: impl Into<Vec<Node>>) -> Self {
        let (pieces, children): (Vec<_>, _) =
            (template.as_ref().split('$').map(String::from).collect(), children.into());
        assert_eq!(pieces.len(), children.len() + 1, "{}", template.as_ref());
        Self { pieces, children, ..Self::default() }
    }

    pub fn text(text: impl AsRef<str>) -> Self {
        Self::new(text, [])
    }

    pub fn sequence(children: Vec<Node>) -> Self {
        Self::new("$".repeat(children.len()), children)
    }

    pub fn or_simply(self, stand_in: &'static str) -> Self {
        Self { stand_in: Some(stand_in), ..self }
    }

    pub fn or_child(self, heirs: impl Into<Vec<usize>>) -> Self {
        Self { heirs: heirs.into(), ..self }
    }

    fn flatten(&self, out: &mut String) {
        for (index, piece) in self.pieces.iter().enumerate() {
            out.push_str(piece);
            if let Some(child) = self.children.get(index) {
                child.flatten(out);
            }
        }
    }

    /// The text, indented by its braces.
    pub fn render(&self) -> String {
        let (mut flat, mut text, mut depth) = (String::new(), String::new(), 0);
        self.flatten(&mut flat);
        for line in flat.lines() {
            depth -= usize::from(line.starts_with('}'));
            text += &format!("{}{line}\n", "    ".repeat(depth));
            depth += usize::from(line.ends_with('{'));
        }
        text
    }

    fn simpler(&self) -> Vec<Node> {
        let heirs = self.heirs.iter().map(|&heir| self.children[heir].clone());
        self.stand_in.map(Node::text).into_iter().chain(heirs).collect()
    }

    fn at(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(self, |node, &child| &mut node.children[child])
    }

    /// Keeps each simplification after which the tree `is_interesting`. Outer nodes go first, as they remove most.
    pub fn reduce(mut self, keep_going: impl Fn() -> bool, mut is_interesting: impl FnMut(&Node) -> bool) -> Self {
        loop {
            let mut changed = false;
            let mut paths = std::collections::VecDeque::from([Vec::new()]);
            while let Some(path) = paths.pop_front() {
                let simpler = self.at(&path).simpler().into_iter().take_while(|_| keep_going());
                let mut candidates = simpler.map(|replacement| {
                    let mut candidate = self.clone();
                    *candidate.at(&path) = replacement;
                    candidate
                });
                if let Some(smaller) = candidates.find(&mut is_interesting) {
                    (self, changed) = (smaller, true);
                    paths.push_front(path);
                } else {
                    paths.extend((0..self.at(&path).children.len()).map(|child| [&path[..], &[child]].concat()));
                }
            }
            if !changed {
                return self;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reducing_keeps_only_what_matters() {
        let statement = |text| Node::text(text).or_simply("");
        let body = Node::sequence(vec![statement("a;\n"), statement("fault;\n")]);
        let branch = Node::new("if ($) {\n$}\n", [Node::text("c").or_simply("1"), body]).or_simply("").or_child([1]);
        let tree = Node::sequence(vec![statement("b;\n"), branch]);
        assert_eq!(tree.render(), "b;\nif (c) {\n    a;\n    fault;\n}\n");
        assert_eq!(tree.reduce(|| true, |tree| tree.render().contains("fault")).render(), "fault;\n");
    }
}
