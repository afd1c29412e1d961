// Package safefile handles the files that paddock keeps, which other processes may be using and which sandboxed code
// may have touched. Reads are bounded in size (read.go), writes are atomic (write.go), and removing a tree follows no
// symlink (remove.go).
//
// It also holds every file lock that paddock takes. The locks in lock.go exclude other processes, and a [LockFile]
// shows which processes are alive. The kernel drops both kinds when their holder exits, so none is ever left stale.
package safefile
