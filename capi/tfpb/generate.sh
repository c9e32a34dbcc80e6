#!/usr/bin/env bash
# Regenerates this package. Needs protoc on PATH.
# Usage: generate.sh SITE_PACKAGES/tensorflow/include
set -euo pipefail
include=$1
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/protoc-gen-go" google.golang.org/protobuf/cmd/protoc-gen-go

roots=(
	tensorflow/core/example/example.proto
	tensorflow/core/framework/{cpp_shape_inference,kernel_def}.proto
	tensorflow/core/protobuf/{config,saved_model,tensor_bundle,tensorflow_server,trackable_object_graph}.proto
	tensorflow/core/util/saved_tensor_slice.proto
)
# Going through a descriptor set leaves the schema's comments behind.
protoc -I "$include" --include_imports -o "$work/schema" "${roots[@]}"
mapfile -t files < <(protoc --decode_raw <"$work/schema" | sed -nE 's/^  1: "((tensorflow|xla).*)"$/\1/p')
mappings=()
for file in "${files[@]}"; do
	mappings+=("--go_opt=M$file=github.com/tfrepl/tfrepl/capi/tfpb;tfpb")
done
protoc --descriptor_set_in="$work/schema" --plugin="$work/protoc-gen-go" \
	--go_out="$work" --go_opt=paths=source_relative "${mappings[@]}" "${files[@]}"
rm -f ./*.pb.go
# The two trees share a file name.
find "$work/tensorflow" "$work/xla" -name '*.pb.go' | while read -r file; do
	case $file in
	"$work"/xla/*) cp "$file" "xla_$(basename "$file")" ;;
	*) cp "$file" . ;;
	esac
done
