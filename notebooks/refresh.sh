#!/bin/sh
# Runs the notebooks and saves them with their outputs. `make notebooks` sets up what this needs.
set -eu
cd "$(dirname "$0")"
exec jupyter nbconvert --to notebook --execute --inplace \
	--ExecutePreprocessor.record_timing=False \
	--Exporter.preprocessors=nbconvert.preprocessors.CoalesceStreamsPreprocessor "$@" ./*.ipynb
