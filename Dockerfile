FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X main.release=$VERSION" -o /out/usr/bin/elfbot ./cmd/elfbot
RUN install -d -o 65532 -g 65532 -m 0700 /out/data \
 && install -d -m 1777 /out/tmp \
 && install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
 && echo 'elfbot:x:65532:65532::/data:/sbin/nologin' > /out/etc/passwd \
 && echo 'elfbot:x:65532:' > /out/etc/group

FROM scratch
COPY --from=build /out /
USER 65532:65532
ENV PATH=/usr/bin ELFBOT_DATA=/data ELFBOT_LISTEN=0.0.0.0:8420
VOLUME /data
EXPOSE 8420
HEALTHCHECK --interval=15s --timeout=6s --start-period=20s CMD ["/usr/bin/elfbot", "health"]
ENTRYPOINT ["/usr/bin/elfbot"]
CMD ["serve"]
