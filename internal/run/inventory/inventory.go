// Package inventory lists all that a planned run gets, each with the layer that it came from.
package inventory

import (
	"fmt"
	"maps"
	"slices"

	"paddock/profiles"
	"paddock/sandbox"
)

// Item is one setting, host, port or variable.
type Item struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Layer string `json:"layer"`
}

// Inventory holds no secret values.
type Inventory struct {
	Project  string          `json:"project"`
	Profiles []string        `json:"profiles"`
	Settings []Item          `json:"settings"`
	Mounts   []sandbox.Mount `json:"mounts"`
	Network  []Item          `json:"network"`
	Env      []Item          `json:"env"`
}

// Of lists a plan.
func Of(plan *sandbox.Plan) Inventory {
	policy := plan.Policy
	network, limits := policy.Network, policy.Limits
	list := Inventory{Project: policy.Project, Profiles: append([]string{}, policy.Profiles...), Mounts: plan.Mounts}
	list.Settings = slices.Concat(
		items("seccomp", policy.Seccomp), items("home", policy.Home), items("gui", policy.GUI), items("optional", policy.Modules...),
		items("mem", size(limits.Memory)), items("cpu", limits.CPU), items("pids", limits.Pids), items("timeout", limits.Timeout))
	list.Network = items("mode", network.Mode)
	if network.Mode.Value == profiles.NetAllow {
		list.Network = slices.Concat(list.Network, items("allow", network.Allow...), items("deny", network.Deny...))
	}
	if network.PublishAuto.Value {
		list.Network = append(list.Network, Item{"publish", "auto", network.PublishAuto.Layer})
	}
	list.Network = slices.Concat(list.Network, items("publish", network.Publish...), items("forward", network.Forward...))
	for _, name := range slices.Sorted(maps.Keys(plan.Env)) {
		list.Env = append(list.Env, Item{name, plan.ShownValue(name), plan.Env[name].Layer})
	}
	return list
}

// items leaves out what no layer has set.
func items[T any](name string, entries ...profiles.Entry[T]) []Item {
	var list []Item
	for _, entry := range entries {
		if entry.Layer != "" {
			list = append(list, Item{name, fmt.Sprint(entry.Value), entry.Layer})
		}
	}
	return list
}

func size(bytes profiles.Entry[int64]) profiles.Entry[string] {
	amount, units := bytes.Value, []string{"", "K", "M", "G", "T"}
	for amount%1024 == 0 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return profiles.Entry[string]{Value: fmt.Sprint(amount, units[0]), Origin: bytes.Origin}
}
