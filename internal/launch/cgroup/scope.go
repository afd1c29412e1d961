// Package cgroup holds a process, and all that it starts, to resource limits in a transient systemd scope.
package cgroup

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// Limits are what a scope allows. Zero is no limit.
type Limits struct {
	Memory int64 // bytes, with no swap
	Cores  float64
	Tasks  int64 // processes and threads
}

// Start moves a process that has no children yet into a new scope, and returns once the limits are in force.
// systemd removes the scope when its last process has gone.
func (m Manager) Start(pid int, limits Limits) (*Scope, error) {
	const patience = 25 * time.Second // D-Bus's usual time-out
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	name := "paddock-" + strings.ToLower(rand.Text()[:12]) + ".scope"
	if err := startUnit(ctx, conn, name, limits.properties(pid)); err != nil {
		return nil, fmt.Errorf("systemd did not start a scope: %w", err)
	}
	group, err := conn.GetUnitTypePropertyContext(ctx, name, "Scope", "ControlGroup")
	if err != nil {
		return nil, fmt.Errorf("systemd lost the scope: %w", err)
	}
	path, _ := group.Value.Value().(string)
	if filepath.Base(path) != name {
		return nil, fmt.Errorf("systemd gave %s no cgroup", name)
	}
	return m.verifyScope(filepath.Join(m.Root, cgroupRoot, path), pid, limits)
}

// startUnit waits for the job, because the move into the scope happens only then.
func startUnit(ctx context.Context, conn *systemd.Conn, name string, properties []systemd.Property) error {
	done := make(chan string, 1)
	if _, err := conn.StartTransientUnitContext(ctx, name, "fail", properties, done); err != nil {
		return err
	}
	select {
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("the job for %s ended as %q", name, result)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l Limits) properties(pid int) []systemd.Property {
	list := []systemd.Property{
		systemd.PropDescription("paddock sandbox"),
		systemd.PropPids(uint32(pid)),
		{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
	}
	add := func(name string, value int64) {
		list = append(list, systemd.Property{Name: name, Value: dbus.MakeVariant(uint64(value))})
	}
	if l.Memory > 0 {
		add("MemoryMax", l.Memory)
		add("MemorySwapMax", 0)
	}
	if l.Cores > 0 {
		add("CPUQuotaPerSecUSec", int64(math.Round(l.Cores*1e6)))
	}
	if l.Tasks > 0 {
		add("TasksMax", l.Tasks)
	}
	return list
}
