# Reports what Thread#backtrace gives for threads that wait in different ways.
require "json"

class Porter
  def nap = sleep

  def fetch(queue)
    1.times { queue.pop }
  end

  def self.enter(lock)
    lock.synchronize { raise }
  end

  def descend(depth, pipe)
    depth > 0 ? descend(depth - 1, pipe) : pipe.read(1)
  end
end

lock = Mutex.new
lock.lock
reader, _writer = IO.pipe
threads = {
  "napper" => -> { Porter.new.nap },
  "fetcher with a long name, caf\u00e9" => -> { Porter.new.fetch(Queue.new) },
  "enterer" => -> { Porter.enter(lock) },
  "reader" => -> { Porter.new.descend(300, reader) },
}.map { |name, work| Thread.new(&work).tap { |thread| thread.name = name } }
sleep 0.01 until threads.all?(&:stop?)
places = threads.to_h do |thread|
  [thread.name, thread.backtrace_locations.map { |place| [place.base_label, place.path, place.lineno] }]
end
puts JSON.generate(places)
$stdout.flush
$stdin.read
