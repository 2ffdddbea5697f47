#!/bin/sh
# How the release 78a1956 stored the files of each folder here. Run it here, with that release as `ltlcert`.
set -e
for name in synchronised automata starts; do
    work=$(mktemp -d)
    cp agent.py "$name"/model.* "$name"/checks.goals "$work"
    (
        cd "$work"
        model=$(echo model.*)
        mkdir audit
        ltlcert convert "$model" audit/model.json
        ltlcert certify "$model" --agent python:agent.py:act --trials 3 --delta 0.1 --recheck 2 --out made >/dev/null
        rm -r audit && mv made audit
        ltlcert check checks.goals --agent python:agent.py:act --out checks || [ $? = 1 ]
        rm -f audit/certificate.csv audit/agent.log checks/agent.log
    )
    rm -rf "$name"/audit "$name"/checks
    cp -r "$work"/audit "$work"/checks "$name"
done
