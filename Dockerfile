FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X main.releaseVersion=$VERSION" -o /stockledger ./cmd/stockledger

FROM alpine:3.22
RUN adduser -D -u 10001 stockledger && install -d -o stockledger /data
COPY --from=build /stockledger /usr/local/bin/
# Kubernetes can tell only from a number that the user is not root.
USER 10001:10001
ENV STOCKLEDGER_DATA_DIR=/data
VOLUME /data
ENTRYPOINT ["stockledger"]
