# Compiles two methods of one shape in turn, drops them, and compacts the heap.
# Only `alpha` calls the one, and only `omega` the other.
$stdout.sync = true

def work(name)
  worker = Class.new
  worker.class_eval("def #{name}_work(n) = (n -= 1 while n > 0)", "#{name}.rb")
  5.times { worker.new.send("#{name}_work", 8000) }
end

def alpha = work("alpha")
def omega = work("omega")

puts 0
0.step do |round|
  round % 3 == 0 ? alpha : omega
  GC.start(full_mark: false)
  GC.compact if round % 20 == 0
end
