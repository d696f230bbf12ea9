# Written by `elfbot install --sandbox`, and loaded by Ruby inside the sandbox.
# The sandbox covers a hidden file with one that cannot be opened, and tools that
# only look for it would stop. Here it reads as empty. This hides nothing: the kernel does.
File.singleton_class.prepend(Module.new do
  %i[open read readlines foreach].each do |name|
    define_method(name) do |file, *args, &block|
      reads = name != :open || args.none? { |mode| mode.is_a?(Integer) || mode.to_s.match?(/\A[wa]|\+|mode/) }
      covered = reads && (file.is_a?(String) || file.respond_to?(:to_path)) && File.chardev?(file) && !File.expand_path(file).start_with?('/dev/')
      super(covered ? File::NULL : file, *args, &block)
    end
    ruby2_keywords(name) if respond_to?(:ruby2_keywords, true)
  end
end)
