// Package review implements `paddock run --review` and `paddock review`. It holds what a run writes to the project in
// the upper layer of an overlayfs mount, reports it, and applies it if the user agrees.
//
// A [Stage] (stage.go) is the directory in which that work is held:
//
//  1. Before the run, [Stage.Begin] creates the overlay's directories (layers.go), and lists the project (listing.go).
//     During the run, [PrepareRename] helps the command to rename directories (rename.go).
//  2. After the run, [Stage.Seal] compares the upper layer with the project, and stores the changes as a tree (scan.go).
//  3. [Stage.Report] lists the changes (report.go) and marks the dangerous ones (warnings.go). print.go and diff.go
//     show them.
//  4. [Stage.Apply] checks for conflicts with the user's own edits (apply.go) and puts the files in place (put.go).
//
// The command may have planted symlinks in the layer or in the project, to make paddock read or write elsewhere. So
// files are reached through directory file descriptors, and no symlink is followed (dir_entry.go).
package review
