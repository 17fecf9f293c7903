name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, VS Code ${{ matrix.vscode }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, vscode: stable, layers: "" }
          - { os: ubuntu-latest, vscode: 1.100.0, layers: host }
          - { os: macos-latest, vscode: stable, layers: "" }
          # The browser layer needs code-server, which has no Windows build.
          - { os: windows-latest, vscode: stable, layers: lint typecheck build unit host windows }
    env:
      # Naming a version makes the host layer fail, not fall back to code-server, when there is no desktop VS Code.
      REASONIX_PAIR_VSCODE_VERSION: ${{ matrix.vscode }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - if: runner.os == 'Linux'
        # Ubuntu refuses the user namespaces that the sandbox's tests need.
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap socat zsh
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: ${{ runner.os == 'Linux' && 'xvfb-run -a' || '' }} npm test -- --all ${{ matrix.layers }}
        shell: bash
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: screenshots-${{ matrix.os }}-${{ matrix.vscode }}
          path: out/screenshots
          if-no-files-found: ignore
