# This workflow has been checked with actionlint, and has not been run.
name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos-sandbox:
    runs-on: macos-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        agent: [claude, codex]
        local-ports: [false, true]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install elfbot and the agents
        run: |
          mkdir -p "$RUNNER_TEMP/bin" "$RUNNER_TEMP/agents"
          go build -o "$RUNNER_TEMP/bin/elfbot" ./cmd/elfbot
          cp scripts/agent-rig/package.json "$RUNNER_TEMP/agents"
          npm install --prefix "$RUNNER_TEMP/agents"
          printf '%s\n' "$RUNNER_TEMP/bin" "$RUNNER_TEMP/agents/node_modules/.bin" >>"$GITHUB_PATH"
      - name: Try the sandbox
        shell: bash
        env:
          AGENT: ${{ matrix.agent }}
          LOCAL_PORTS: ${{ matrix.local-ports }}
          ELFBOT_DATA: ${{ runner.temp }}/data
        run: |
          mkdir -p "$ELFBOT_DATA"
          echo "sandbox: {local_ports: $LOCAL_PORTS}" >"$ELFBOT_DATA/elfbot.yaml"
          elfbot install "$AGENT" --sandbox | tee "$RUNNER_TEMP/said"
          grep -q 'A trial command was confined' "$RUNNER_TEMP/said"
