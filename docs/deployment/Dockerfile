# The context is the folder that `make image-files` fills. See docs/deployment.md.
FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY epochseal /usr/local/bin/epochseal
# The image has no shell that could make a folder, so both are copies of an empty one.
COPY --chown=65532:65532 empty /data
COPY --chown=65532:65532 empty /tmp
ENV PATH=/usr/local/bin EPOCHSEAL_DIR=/data
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["/usr/local/bin/epochseal"]
CMD ["--help"]
