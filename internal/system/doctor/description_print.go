package doctor

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"paddock/internal/ui"
)

// Print writes the description for a person.
func (d Description) Print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	row := func(name string, parts ...string) {
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
		ui.Line(table, "%s\t%s", name, cmp.Or(strings.Join(parts, ", "), "none"))
	}
	system := []string{d.Distribution}
	for _, trait := range d.Traits {
		system = append(system, string(trait))
	}
	row("system", system...)
	row("layout", d.layoutParts()...)
	row("certificates", slices.Clone(d.Certificates)...)
	row("kernel", "Linux "+d.Kernel.Release, d.Kernel.Architecture,
		featureLabel(d.Kernel.UserNamespaces, "user namespaces"), featureLabel(d.Kernel.Seccomp, "seccomp"), featureLabel(d.Kernel.BlocksAbstractSockets, "Landlock scopes"),
		featureLabel(d.Kernel.AppArmorRestricts, "AppArmor restriction"))
	if b := d.Bwrap; b != nil {
		row("bwrap", b.Version+" at "+b.Path, featureLabel(b.BindFD, "binds by descriptor"), featureLabel(b.Overlay, "overlays"))
	} else {
		row("bwrap", "none: "+d.Problems["bwrap"])
	}
	if d.Limits {
		row("limits", "through systemd")
	} else {
		row("limits", "only --timeout: "+d.Problems["limits"])
	}
	row("cache", d.File)

	fmt.Fprintln(table, "\nToolchains:")
	for _, tool := range slices.Sorted(maps.Keys(d.Toolchains)) {
		if note := cmp.Or(d.Problems[tool], strings.Join(d.Registries[tool], ", ")); note != "" {
			row("  "+tool, d.Toolchains[tool]+" ("+note+")")
		} else {
			row("  "+tool, d.Toolchains[tool])
		}
	}
	fmt.Fprintln(table, "\nModules (--gui, --optional NAME):")
	for _, module := range d.Modules {
		if module.Available {
			row("  "+module.Name, "available")
		} else {
			row("  "+module.Name, "needs "+module.Needs)
		}
		row("", "exposes "+module.Exposes)
	}
}

func (d Description) layoutParts() []string {
	var parts []string
	for _, dir := range slices.Sorted(maps.Keys(d.Layout)) {
		if target := d.Layout[dir]; target != dir {
			dir += " -> " + target
		}
		parts = append(parts, dir)
	}
	return parts
}

func featureLabel(present bool, feature string) string {
	if present {
		return feature
	}
	return "no " + feature
}
