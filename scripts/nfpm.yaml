# The .deb and the .rpm. scripts/release runs nfpm in the unpacked archive.
name: paddock
version: ${VERSION}
arch: ${ARCH}
section: utils
maintainer: The paddock authors
license: MIT
description: |
  Run a command, or an MCP server, that you do not trust
  A bubblewrap sandbox that needs no configuration: it hides secrets, lets a
  package manager reach only its registry, and judges MCP calls by a policy.
depends: [bubblewrap]
rpm:
  buildhost: localhost
contents:
  - { src: bin/paddock, dst: /usr/bin/paddock }
  - { src: share/man/man1/paddock.1.gz, dst: /usr/share/man/man1/paddock.1.gz }
  - { src: share/bash-completion/completions/paddock, dst: /usr/share/bash-completion/completions/paddock }
  - { src: share/fish/vendor_completions.d/paddock.fish, dst: /usr/share/fish/vendor_completions.d/paddock.fish }
  - { src: share/zsh/site-functions/_paddock, dst: /usr/share/zsh/vendor-completions/_paddock, packager: deb }
  - { src: share/zsh/site-functions/_paddock, dst: /usr/share/zsh/site-functions/_paddock, packager: rpm }
  - { src: share/doc/paddock, dst: /usr/share/doc/paddock, type: tree }
  - { src: share/doc/paddock/LICENSE, dst: /usr/share/doc/paddock/copyright, packager: deb }
