package sandbox

import (
	"strconv"
	"syscall"

	"paddock/internal/launch/bwrap"
	"paddock/internal/launch/mount"
	"paddock/internal/launch/pid1"
)

// fewTableReads is where building the tree beforehand, which takes one more start of this binary,
// begins to pay.
const fewTableReads = 40

// startBwrap starts the sandbox in the quickest way that suits the plan. If that is a shortcut and the sandbox does
// not come up, the caller turns to startPlainly, which builds the same.
func (p *Plan) startBwrap(options Options) (bwrap *bwrap.Process, shortcut bool, err error) {
	steps := p.steps()
	if mount.TableReads(steps) > fewTableReads {
		// Linux before 5.12 lacks the calls for this, and Ubuntu lets only bwrap make a namespace.
		if bwrap, err = p.startOnTree(steps, options); err == nil {
			return bwrap, true, nil
		}
	}
	bwrap, err = p.startPlainly(steps, options)
	return bwrap, false, err
}

func (p *Plan) startPlainly(steps []mount.Step, options Options) (*bwrap.Process, error) {
	return bwrap.Start(p.spec(steps), options.descriptors(), options.attributes())
}

func (p *Plan) startOnTree(steps []mount.Step, options Options) (*bwrap.Process, error) {
	tree, rest := mount.Split(steps)
	attributes := options.attributes()
	spec, err := mount.Before(p.spec(rest), tree, attributes)
	if err != nil {
		return nil, err
	}
	return bwrap.Start(spec, options.descriptors(), attributes)
}

func (p *Plan) spec(steps []mount.Step) bwrap.Spec {
	spec := bwrap.Spec{Argv: []string{p.bwrap.Path, "--as-pid-1"}}
	for _, o := range p.operations(steps, p.bwrap.BindFD) {
		spec.Argv = append(spec.Argv, o.option)
		if o.input != nil {
			spec.Argv = append(spec.Argv, strconv.Itoa(bwrap.FirstInput+len(spec.Inputs)))
			spec.Inputs = append(spec.Inputs, *o.input)
		}
		spec.Argv = append(spec.Argv, o.args...)
	}
	spec.Argv = append(spec.Argv, "--", SelfPath, pid1.Argument)
	return spec
}

func (o Options) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: !o.Background, Setsid: o.Background}
}
