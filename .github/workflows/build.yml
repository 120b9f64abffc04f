name: Test, build and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RELEASE_TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
  PYTHONUTF8: "1"

jobs:
  all-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
      - name: Let the tests make network namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  linux:
    runs-on: ubuntu-24.04
    # The build needs the C library of the system it is made on, or a newer one.
    container:
      image: python:3.11-bookworm
      options: --privileged --init # the trial mounts folders into a new Debian system
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: python packaging/build.py linux
      - name: Install, smoke test and purge on a minimal Debian
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends debootstrap xvfb dbus openbox xdotool \
            imagemagick dunst xfce4-panel gnome-keyring
          python run.py setup
          .venv/bin/python tests/trials/debian.py
      - uses: actions/upload-artifact@v7
        with:
          name: linux
          path: dist/
          if-no-files-found: error

  windows:
    runs-on: windows-2025
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python run.py test @tests/portable.txt
      - run: python packaging/build.py windows
      - name: Install, smoke test, then upgrade and uninstall while it runs
        shell: pwsh
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\Perplexity Tray"
          $setup = Start-Process (Get-Item dist\*-setup.exe) -ArgumentList /S -Wait -PassThru
          if ($setup.ExitCode) { throw "The installer ended with $($setup.ExitCode)." }
          .venv\Scripts\python tests\trials\smoke.py "$folder\perplexity-tray.exe"
          if ($LASTEXITCODE) { throw "The smoke test failed." }
          $app = Start-Process "$folder\perplexity-tray-app.exe" -ArgumentList --background -PassThru
          Start-Sleep 20
          # Not -Wait, which would also wait for the app that the installer starts again.
          $setup = Start-Process (Get-Item dist\*-setup.exe) -ArgumentList /S -PassThru
          $setup.WaitForExit()
          if ($setup.ExitCode -or -not $app.HasExited) { throw "The upgrade failed." }
          Start-Sleep 20
          Start-Process "$folder\uninstall.exe" -ArgumentList /S, /DELETEDATA -Wait
          if (Test-Path $folder) { throw "The uninstaller left $folder." }
      - uses: actions/upload-artifact@v7
        with:
          name: windows
          path: dist/
          if-no-files-found: error

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python run.py test @tests/portable.txt
      - name: Build, signed ad hoc
        if: github.ref_type != 'tag'
        run: python packaging/build.py macos
      - name: Build, signed and notarised if the credentials are there
        if: github.ref_type == 'tag'
        run: python packaging/build.py macos
        env:
          MACOS_SIGNING_IDENTITY: ${{ secrets.MACOS_SIGNING_IDENTITY }}
          MACOS_CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          MACOS_CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          MACOS_NOTARY_KEY: ${{ secrets.MACOS_NOTARY_KEY }}
          MACOS_NOTARY_KEY_ID: ${{ secrets.MACOS_NOTARY_KEY_ID }}
          MACOS_NOTARY_ISSUER: ${{ secrets.MACOS_NOTARY_ISSUER }}
      - name: Install and smoke test
        run: |
          hdiutil attach -nobrowse -mountpoint "$RUNNER_TEMP/image" dist/*.dmg
          ditto "$RUNNER_TEMP/image/Perplexity Tray.app" "/Applications/Perplexity Tray.app"
          .venv/bin/python tests/trials/smoke.py "/Applications/Perplexity Tray.app/Contents/MacOS/perplexity-tray"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [all-tests, linux, windows, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Attach the installers to a draft release
        working-directory: dist
        run: |
          sha256sum --check ./*.sha256
          gh release view "$RELEASE_TAG" >/dev/null ||
            gh release create "$RELEASE_TAG" --draft --verify-tag --generate-notes
          gh release upload "$RELEASE_TAG" ./* --clobber
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
