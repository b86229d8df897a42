package dag

import (
	"slices"
	"strings"

	"harness.example/harness/internal/glob"
)

// An Index finds the nodes whose globs match a path without trying them all.
type Index struct{ byRoot map[string][]indexed }

type indexed struct {
	node *Node
	set  glob.Set
}

// NewIndex indexes the sets that sets returns for each node.
func (g *Graph) NewIndex(sets func(*Node) []glob.Set) Index {
	index := Index{map[string][]indexed{}}
	for _, n := range g.Nodes {
		for _, set := range sets(n) {
			for _, root := range set.Roots() {
				index.byRoot[root] = append(index.byRoot[root], indexed{n, set})
			}
		}
	}
	return index
}

// Matching returns the nodes that match any of the paths, in the graph's order.
func (x Index) Matching(paths []string) []*Node {
	found := map[*Node]bool{}
	var nodes []*Node
	for _, path := range paths {
		for root := path; ; root = root[:max(0, strings.LastIndexByte(root, '/'))] {
			for _, entry := range x.byRoot[root] {
				if !found[entry.node] && entry.set.Match(path) {
					found[entry.node], nodes = true, append(nodes, entry.node)
				}
			}
			if root == "" {
				break
			}
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return a.Index - b.Index })
	return nodes
}
