#!/bin/sh
# Records Go's profiles into the current folder, with what `go tool pprof` says of each.
set -e
go build -trimpath -o demo "$(dirname "$0")/main.go"
./demo
top="go tool pprof -symbolize=none -top -nodefraction=0"
go tool pprof -symbolize=none -proto -diff_base before.pb.gz after.pb.gz >diff.pb.gz
$top -unit=ns cpu.pb.gz >cpu.txt
$top -unit=ns -tagfocus=route=/deep cpu.pb.gz >cpu_deep.txt
$top -unit=B -inuse_space diff.pb.gz >diff.txt
rm demo before.pb.gz after.pb.gz
