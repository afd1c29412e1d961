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

// Print writes the survey for a person.
func (s Survey) Print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	row := func(name string, parts ...string) {
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
		ui.Line(table, "%s\t%s", name, cmp.Or(strings.Join(parts, ", "), "none"))
	}
	system := []string{s.Distribution}
	for _, trait := range s.Traits {
		system = append(system, string(trait))
	}
	row("system", system...)
	row("layout", s.layoutParts()...)
	row("certificates", slices.Clone(s.Certificates)...)
	row("kernel", "Linux "+s.Kernel.Release, s.Kernel.Architecture,
		with(s.Kernel.UserNamespaces, "user namespaces"), with(s.Kernel.Seccomp, "seccomp"), with(s.Kernel.ClosesAbstract, "Landlock scopes"),
		with(s.Kernel.AppArmorRestrict, "AppArmor restriction"))
	if b := s.Bwrap; b != nil {
		row("bwrap", b.Version+" at "+b.Path, with(b.BindFD, "binds by descriptor"), with(b.Overlay, "overlays"))
	} else {
		row("bwrap", "none: "+s.Problems["bwrap"])
	}
	if s.Limits {
		row("limits", "through systemd")
	} else {
		row("limits", "only --timeout: "+s.Problems["limits"])
	}
	row("cache", s.File)

	fmt.Fprintln(table, "\nToolchains:")
	for _, tool := range slices.Sorted(maps.Keys(s.Toolchains)) {
		if note := cmp.Or(s.Problems[tool], strings.Join(s.Registries[tool], ", ")); note != "" {
			row("  "+tool, s.Toolchains[tool]+" ("+note+")")
		} else {
			row("  "+tool, s.Toolchains[tool])
		}
	}
	fmt.Fprintln(table, "\nModules (--gui, --optional NAME):")
	for _, module := range s.Modules {
		if module.Available {
			row("  "+module.Name, "available")
		} else {
			row("  "+module.Name, "needs "+module.Needs)
		}
		row("", "exposes "+module.Exposes)
	}
}

func (s Survey) layoutParts() []string {
	var parts []string
	for _, dir := range slices.Sorted(maps.Keys(s.Layout)) {
		if target := s.Layout[dir]; target != dir {
			dir += " -> " + target
		}
		parts = append(parts, dir)
	}
	return parts
}

func with(present bool, feature string) string {
	if present {
		return feature
	}
	return "no " + feature
}
