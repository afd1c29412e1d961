package sandbox

import (
	"slices"
	"strconv"
	"syscall"

	"paddock/internal/fspath"
	"paddock/internal/headstart"
	"paddock/internal/launch"
	optional "paddock/internal/modules"
	"paddock/internal/mounttree"
	"paddock/internal/stage"
	"paddock/internal/store"
)

// fewTableReads is where building the tree beforehand, which takes one more start of this binary and
// forgoes the head start, begins to pay.
const fewTableReads = 40

// startBwrap starts the sandbox in the quickest way that suits the plan. If that is a shortcut and the sandbox does
// not come up, the caller turns to startPlainly, which builds the same.
func (p *Plan) startBwrap(options Options) (bwrap *launch.Process, shortcut bool, err error) {
	steps := p.steps()
	large := mounttree.TableReads(steps) > fewTableReads
	if !options.Background {
		if !large {
			if files, repeatable := p.hostFiles(); repeatable {
				return startRepeatable(p.spec(steps), files, options)
			}
		}
		headstart.Abandon()
	}
	if large {
		// Linux before 5.12 lacks the calls for this, and Ubuntu lets only bwrap make a namespace.
		if bwrap, err = p.startOnTree(steps, options); err == nil {
			return bwrap, true, nil
		}
	}
	bwrap, err = p.startPlainly(steps, options)
	return bwrap, false, err
}

// startRepeatable takes the sandbox that was started ahead, or starts one and keeps its recipe for the next run.
func startRepeatable(spec launch.Spec, files headstart.Files, options Options) (bwrap *launch.Process, ahead bool, err error) {
	recipe := headstart.NewRecipe(spec, files)
	if bwrap = headstart.Claim(recipe, options.descriptors()); bwrap != nil {
		return bwrap, true, nil
	}
	if bwrap, err = launch.Start(spec, options.descriptors(), options.attributes()); err == nil {
		headstart.Remember(recipe, store.WriteCache)
	}
	return bwrap, false, err
}

func (p *Plan) startPlainly(steps []mounttree.Step, options Options) (*launch.Process, error) {
	return launch.Start(p.spec(steps), options.descriptors(), options.attributes())
}

func (p *Plan) startOnTree(steps []mounttree.Step, options Options) (*launch.Process, error) {
	tree, rest := mounttree.Split(steps)
	attributes := options.attributes()
	spec, err := mounttree.Before(p.spec(rest), tree, attributes)
	if err != nil {
		return nil, err
	}
	return launch.Start(spec, options.descriptors(), attributes)
}

func (p *Plan) spec(steps []mounttree.Step) launch.Spec {
	spec := launch.Spec{Argv: []string{p.bwrap.Path, "--as-pid-1"}}
	for _, o := range p.operations(steps, p.bwrap.BindFD) {
		spec.Argv = append(spec.Argv, o.option)
		if o.input != nil {
			spec.Argv = append(spec.Argv, strconv.Itoa(launch.FirstInput+len(spec.Inputs)))
			spec.Inputs = append(spec.Inputs, *o.input)
		}
		spec.Argv = append(spec.Argv, o.args...)
	}
	spec.Argv = append(spec.Argv, "--", SelfPath, stage.Argument)
	return spec
}

// hostFiles returns what a head start would build on. A plan can have none if building it needs more than these: an
// overlay, a module's cookie or bus, or a mount point that prepare must first clear of links.
func (p *Plan) hostFiles() (files headstart.Files, repeatable bool) {
	if p.At(fspath.Real(p.Policy.Dirs.Data)).ShowsHost() {
		return files, false // the recipe's directory is not there yet to be hidden
	}
	pins := p.pins()
	for _, m := range p.Mounts {
		above := p.mounts.above(m.Path)
		if m.Kind == Staged || above.private || m.Path == optional.CookiePath || m.Path == optional.BusPath {
			return files, false
		}
		if above.ShowsHost() {
			files.Anchors = append(files.Anchors, m.Path)
		}
		switch {
		case m.Kind != ReadOnly && m.Kind != Writable && m.Kind != Device:
		case m.system:
			files.Others = append(files.Others, m.Source)
		default:
			files.Anchors = append(files.Anchors, m.Source)
		}
		files.Others = append(files.Others, pins[m.Path]...)
	}
	files.Anchors = slices.Compact(files.Anchors)
	return files, true
}

func (o Options) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: !o.Background, Setsid: o.Background}
}
