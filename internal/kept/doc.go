// Package kept saves the work that a command wrote where nothing is granted, such as ~/report.csv.
//
// The sandbox's home, and the directories that lead to the project, exist only in memory. The supervisor opens them
// before the command starts, which keeps them alive after the sandbox is gone (source.go), and then copies the work
// into the state directory (copy.go, store.go). A second process does that if paddock is killed (rescue.go). What the
// command left is hostile, so items.go decides what may be offered to the user, and where it would go.
package kept
