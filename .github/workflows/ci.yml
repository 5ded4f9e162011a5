name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - if: runner.os == 'Linux'
        name: Lint and test
        run: |
          # Ubuntu forbids the user namespaces that confining reads and the network needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          .ci/run
      - if: runner.os == 'macOS'
        run: npm ci && npm test

  # The tarballs are made once. The next two jobs check and publish these very files.
  pack:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - name: Install the cross toolchain
        run: |
          rustup toolchain install 1.95 --profile minimal \
            --target aarch64-apple-darwin,x86_64-apple-darwin \
            --target aarch64-unknown-linux-gnu,aarch64-unknown-linux-musl,x86_64-unknown-linux-musl
          rustup default 1.95
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install ziglang==0.17.1 cargo-zigbuild==0.24.1
          echo "$RUNNER_TEMP/zig/bin" >> "$GITHUB_PATH"
      - run: npm ci --ignore-scripts && npm run release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release/
          if-no-files-found: error

  doctor:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: linux-arm64-gnu, os: ubuntu-24.04-arm }
          - { platform: linux-arm64-musl, os: ubuntu-24.04-arm }
          - { platform: linux-x64-gnu, os: ubuntu-24.04 }
          - { platform: linux-x64-musl, os: ubuntu-24.04 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: release/
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - if: runner.os == 'Linux'
        name: Allow user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: ${{ !endsWith(matrix.platform, '-musl') }}
        run: node scripts/check-release.mjs "$PLATFORM"
      # Not a container job, because actions cannot run in Alpine on arm64. The options allow user namespaces.
      - if: endsWith(matrix.platform, '-musl')
        name: Run the check in Alpine
        run: |
          docker run --rm --volume "$PWD:/project:ro" --workdir /project \
            --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined \
            node:20-alpine sh -c "apk add --no-cache bash && su node -c 'node scripts/check-release.mjs $PLATFORM'"

  publish:
    if: github.ref_type == 'tag'
    needs: [test, doctor]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: npm
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: release/
      - name: Publish the platform packages, then the package that depends on them
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for tarball in release/platforms/*.tgz release/registry/*.tgz; do
            npm publish --access public "./$tarball"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
