// Package trace implements `paddock run --trace` and `paddock add --from-trace`. It finds out what a sandboxed command
// was refused, and proposes the grants that would let it work.
//
// The command's seccomp filter stops each system call that names a path (syscalls.go) or connects a socket, for a
// [Tracer] (tracer.go). The Tracer reads the arguments from the command's memory (process.go), and works out whether the
// sandbox refuses what would succeed outside (paths.go, hosts.go). The findings become a [Record] (record.go), which
// report.go prints and [Propose] turns into grants (propose.go).
//
// The Tracer only observes: each call goes on to meet the same mounts as in any run. A command can therefore mislead
// the trace, by changing a path after it was read, but gains no access by doing so.
package trace
