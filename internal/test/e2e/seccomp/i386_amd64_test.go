package seccomp_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"paddock/internal/test/testbed"
)

// installI386 writes a 32-bit program that tries TIOCSTI on stdin and exits with the errno.
// If even exit is refused, it dies of SIGILL.
func installI386(t *testing.T, bed *testbed.Bed) {
	code := []byte{
		0x6a, '#', // push '#'
		0xb8, 54, 0, 0, 0, // mov eax, ioctl
		0x31, 0xdb, // xor ebx, ebx
		0xb9, 0x12, 0x54, 0, 0, // mov ecx, TIOCSTI
		0x89, 0xe2, // mov edx, esp
		0xcd, 0x80, // int 0x80
		0x29, 0xc3, // sub ebx, eax
		0xb8, 1, 0, 0, 0, // mov eax, exit
		0xcd, 0x80, // int 0x80
		0x0f, 0x0b, // ud2
	}
	const base, headerSize, segmentSize = 0x8048000, 52, 32
	header := elf.Header32{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS32), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(elf.EM_386), Version: uint32(elf.EV_CURRENT),
		Entry: base + headerSize + segmentSize, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
	}
	size := uint32(headerSize + segmentSize + len(code))
	segment := elf.Prog32{Type: uint32(elf.PT_LOAD), Vaddr: base, Filesz: size, Memsz: size, Flags: uint32(elf.PF_R | elf.PF_X)}
	var file bytes.Buffer
	if err := errors.Join(binary.Write(&file, binary.LittleEndian, header), binary.Write(&file, binary.LittleEndian, segment)); err != nil {
		t.Fatal(err)
	}
	installProgram(bed, "i386", append(file.Bytes(), code...))
	if errors.Is(bed.Command("./i386").Run(), unix.ENOEXEC) {
		testbed.Missing(t, "a kernel that runs 32-bit programs")
	}
}

func Test32BitCallsDoNotSlipPast(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installI386(t, bed)
		for _, preset := range []string{"basic", "strict"} {
			bed.Paddock("run", "--seccomp", preset, "--", "./i386").Exits(128 + int(unix.SIGILL))
		}
		bed.Paddock("run", "--seccomp", "none", "--", "./i386").Exits(int(unix.ENOTTY))

		if code := bed.Terminal(bed.Command("paddock", "run", "--seccomp", "none", "--", "./i386")).Wait(); code != int(unix.EPERM) {
			t.Errorf("none: 32-bit TIOCSTI gave errno %d, want EPERM", code)
		}
		if code := bed.Terminal(bed.Command("./i386")).Wait(); code != 0 && code != int(unix.EIO) {
			t.Errorf("no sandbox: 32-bit TIOCSTI gave errno %d", code)
		}
	})
}
