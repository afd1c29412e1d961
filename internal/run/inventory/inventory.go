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

// Mount is a mount as reports and the run log show it.
type Mount struct {
	Kind   sandbox.Kind `json:"kind"`
	Path   string       `json:"path"`
	Source string       `json:"source,omitempty"`
	Layer  string       `json:"layer"`
}

// Mounts lists a plan's mounts.
func Mounts(plan *sandbox.Plan) []Mount {
	list := make([]Mount, len(plan.Mounts))
	for i, m := range plan.Mounts {
		list[i] = Mount{m.Kind, m.Path, m.Source, m.Origin.String()}
	}
	return list
}

// Inventory is what `paddock list` shows. Secret values are masked.
type Inventory struct {
	Project  string   `json:"project"`
	Profiles []string `json:"profiles"`
	Settings []Item   `json:"settings"`
	Mounts   []Mount  `json:"mounts"`
	Network  []Item   `json:"network"`
	Env      []Item   `json:"env"`
}

// Of returns the inventory of a plan.
func Of(plan *sandbox.Plan) Inventory {
	policy := plan.Policy
	network, limits := policy.Network, policy.Limits
	list := Inventory{Project: policy.Project, Profiles: append([]string{}, policy.Profiles...), Mounts: Mounts(plan)}
	list.Settings = slices.Concat(
		items("dev", policy.Dev), items("ask", policy.Ask), items("ask_wait", policy.AskWait), items("seccomp", policy.Seccomp), items("home", policy.Home), items("gui", policy.GUI), items("optional", policy.Modules...),
		items("mem", size(limits.Memory)), items("cpu", limits.CPU), items("pids", limits.Pids), items("timeout", limits.Timeout))
	list.Network = items("mode", network.Mode)
	if network.Mode.Value == profiles.NetAllow {
		list.Network = slices.Concat(list.Network, items("allow", network.Allow...), items("deny", network.Deny...),
			items("secret", network.Secrets...), items("request", network.Requests...), items("inspect", policy.InspectedHosts()...))
	}
	if network.PublishAuto.Value {
		list.Network = append(list.Network, Item{"publish", "auto", network.PublishAuto.Origin.String()})
	}
	list.Network = slices.Concat(list.Network, items("publish", network.Publish...), items("forward", network.Forward...))
	for _, name := range slices.Sorted(maps.Keys(plan.Env)) {
		list.Env = append(list.Env, Item{name, plan.ShownValue(name), plan.Env[name].Origin.String()})
	}
	return list
}

// items returns an Item for each entry that some layer has set.
func items[T any](name string, entries ...profiles.Entry[T]) []Item {
	var list []Item
	for _, entry := range entries {
		if entry.Origin.IsSet() {
			list = append(list, Item{name, fmt.Sprint(entry.Value), entry.Origin.String()})
		}
	}
	return list
}

// size writes a number of bytes as --mem takes it, such as 512M.
func size(bytes profiles.Entry[int64]) profiles.Entry[string] {
	amount, units := bytes.Value, []string{"", "K", "M", "G", "T"}
	for amount%1024 == 0 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return profiles.Entry[string]{Value: fmt.Sprint(amount, units[0]), Origin: bytes.Origin}
}
