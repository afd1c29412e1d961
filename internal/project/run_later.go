package project

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// AddRunLater makes the files that a tool obeys read-only, and has a new one reported.
func (d *Defaults) AddRunLater(tool string, patterns []string) {
	d.ReadOnly, d.RunLater = append(d.ReadOnly, patterns...), append(d.RunLater, patterns...)
	d.noteTool(tool, patterns)
}

// AddQuarantined has a new file renamed, because a tool would act on it unasked.
func (d *Defaults) AddQuarantined(tool string, patterns []string) {
	d.Quarantine = append(d.Quarantine, patterns...)
	d.noteTool(tool, patterns)
}

// AddReported has a change reported, to files that a tool both obeys and rewrites.
func (d *Defaults) AddReported(tool string, patterns []string) {
	d.RunLater, d.Rewritable = append(d.RunLater, patterns...), append(d.Rewritable, patterns...)
	d.noteTool(tool, patterns)
}

// AddTriggers says that a file of that name can make its tool run a program only with one of the texts.
func (d *Defaults) AddTriggers(name string, texts []string) {
	if d.Triggers == nil {
		d.Triggers = map[string][]string{}
	}
	d.Triggers[name] = append(d.Triggers[name], texts...)
}

func (d *Defaults) noteTool(tool string, patterns []string) {
	if d.Tools == nil {
		d.Tools = map[string]string{}
	}
	for _, pattern := range patterns {
		d.Tools[pattern] = tool
	}
}

// LetWrite lets the command write what a run-later pattern names. A change is then reported, and never renamed.
func (d *Defaults) LetWrite(pattern string) {
	d.Lift(pattern)
	d.Quarantine = slices.DeleteFunc(slices.Clone(d.Quarantine), func(other string) bool { return other == pattern })
	d.Rewritable = append(slices.Clip(d.Rewritable), pattern)
}

// toolOf names the tool that acts on a run-later file. It is "" for a file that only a symlink or a git setting leads to.
func (d Defaults) toolOf(file string) (tool string) {
	for _, pattern := range slices.Concat(d.Quarantine, d.RunLater) {
		if endsWithAny(file, []string{pattern}) {
			tool = cmp.Or(tool, d.Tools[pattern])
		}
	}
	return tool
}

// namesNoProgram reports whether a settings file certainly lacks the texts with which it could run a program.
//
// The file is hostile, and its tool's parser is not ours. So a file that could spell such a text in another way, with
// an escape, a YAML tag, a variable or in UTF-16, counts as having it.
func (t *Tree) namesNoProgram(name string, defaults Defaults) bool {
	triggers := defaults.Triggers[path.Base(name)]
	if triggers == nil {
		return false
	}
	text, whole := t.read(name)
	for line := range strings.Lines(text) {
		if key := line[:strings.IndexAny(line+"=", "=:")]; strings.Contains(key, "${") {
			return false
		}
	}
	// Yarn 1 takes both yarn-path and yarnPath, in either of its files.
	plain := strings.NewReplacer(" ", "", "\t", "", `"`, "", "'", "", "-", "", "_", "")
	text = plain.Replace(strings.ToLower(text))
	for _, trigger := range triggers {
		if harmless, isException := strings.CutPrefix(trigger, "not:"); isException {
			text = strings.ReplaceAll(text, plain.Replace(harmless), "\n")
		}
	}
	return whole && !slices.ContainsFunc(append([]string{`\`, "!!", "!<", "%tag", "\x00"}, triggers...), func(trigger string) bool {
		return strings.Contains(text, plain.Replace(strings.ToLower(trigger)))
	})
}
