# A tag such as v1.2.3 publishes the binaries, their checksums and the two images.
# Set the repository's variable IMAGES to where the images go, as HOST/OWNER in lower case. Any registry but GitHub's own
# also needs the secrets IMAGES_USER and IMAGES_PASSWORD.
name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  binary:
    strategy:
      matrix:
        include:
          # The older the Linux that builds it, the more of them run it.
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          cargo +stable build --release --locked --target "$TARGET"
      - name: Try
        run: |
          opless=target/$TARGET/release/opless
          test "$("$opless" --version)" = "opless ${GITHUB_REF_NAME#v}"
          "$opless" check examples/webapp
      - name: Pack
        run: |
          mkdir dist
          cp LICENSE "target/$TARGET/release"
          archive=$PWD/dist/opless-$GITHUB_REF_NAME-$TARGET
          cd "target/$TARGET/release"
          case $TARGET in
            *windows*) 7z a "$archive.zip" opless.exe LICENSE ;;
            *) tar -czf "$archive.tar.gz" opless LICENSE ;;
          esac
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  # Each image holds the released binary, and is built on its own architecture.
  image:
    needs: binary
    strategy:
      matrix:
        include:
          - {arch: amd64, target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04}
          - {arch: arm64, target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
      IMAGES: ${{ vars.IMAGES }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
      - name: Build and push
        env:
          LOGIN: ${{ secrets.IMAGES_USER || github.actor }}
          PASSWORD: ${{ secrets.IMAGES_PASSWORD || github.token }}
        run: |
          : "${IMAGES:?set the variable IMAGES of the repository}"
          docker login "${IMAGES%%/*}" --username "$LOGIN" --password-stdin <<< "$PASSWORD"
          tar -xzf dist/*.tar.gz -C dist
          for image in argocd observer; do
            docker buildx build --file deploy/Dockerfile --target "$image" --build-context build=dist \
              --tag "$IMAGES/opless-$image:${GITHUB_REF_NAME#v}-$ARCH" --push .
          done

  publish:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Checksums
        run: sha256sum opless-* > SHA256SUMS
      - name: Join the architectures
        env:
          IMAGES: ${{ vars.IMAGES }}
          LOGIN: ${{ secrets.IMAGES_USER || github.actor }}
          PASSWORD: ${{ secrets.IMAGES_PASSWORD || github.token }}
        run: |
          docker login "${IMAGES%%/*}" --username "$LOGIN" --password-stdin <<< "$PASSWORD"
          for image in argocd observer; do
            name=$IMAGES/opless-$image:${GITHUB_REF_NAME#v}
            docker buildx imagetools create --tag "$name" "$name-amd64" "$name-arm64"
          done
      - name: Release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes opless-* SHA256SUMS
