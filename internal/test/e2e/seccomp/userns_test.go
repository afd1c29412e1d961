package seccomp_test

import (
	"encoding/binary"
	"testing"

	"paddock/internal/test/testbed"
	"paddock/seccomp"
)

// The filter goes straight to bwrap here, apart from whatever else the userns module changes.
func TestUserNamespacesOpenChrootButNotMounts(t *testing.T) {
	want := outcomes{"clone-user": "ok", "unshare-user": "ok", "chroot": "EFAULT", "mount": "EPERM", "umount2": "EPERM", "setns": "EPERM"}
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installProbe(bed)
		for _, preset := range []seccomp.Preset{seccomp.Basic, seccomp.Strict} {
			program, err := seccomp.Compile(seccomp.Options{Preset: preset, UserNamespaces: true})
			if err != nil {
				t.Fatal(err)
			}
			encoded, err := binary.Append(nil, binary.NativeEndian, program)
			if err != nil {
				t.Fatal(err)
			}
			bed.Write("filter", string(encoded))
			result := bed.Sh(`bwrap --unshare-all --cap-drop ALL --ro-bind / / --dev /dev --seccomp 3 3<filter \
				./probe clone-user unshare-user chroot mount umount2 setns`)
			parseOutcomes(result.OK().Stdout).match(t, string(preset), want)
		}
	})
}
