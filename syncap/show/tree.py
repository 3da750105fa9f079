"""A parse tree, drawn with lines."""

from rich.tree import Tree as Drawing

from syncap.show.layout import cell
from syncap.syntax.trees import Tree


def draw(tree: Tree) -> Drawing:
    """A node on each line, with each word beside its tag."""
    opened = [Drawing("")]
    for node in tree.walk():
        if node is None:
            opened.pop()
            continue
        label = cell(node.label) + cell(f" {node.word}" if node.word else "", "bold")
        opened.append(opened[-1].add(label))
    return opened[0].children[0]
